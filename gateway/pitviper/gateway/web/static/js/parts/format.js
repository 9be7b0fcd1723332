// Numbers and names, as people read them.

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export const decimal = (value, digits = 2) => value.toFixed(digits).replace("-", "−");

export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log10(count || 1) / 3));
  return `${(count / 1000 ** power).toFixed(power ? 1 : 0)} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

export const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" }).format;

const SPELLINGS = { dinov2: "DINOv2", siglip: "SigLIP", text: "Words" };

/** Of a feature group, a measure or a field. */
export function titled(name) {
  return Object.hasOwn(SPELLINGS, name) ? SPELLINGS[name] : name.charAt(0).toUpperCase() + name.slice(1).replace(/[-_]/g, " ");
}

export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);

export const folderName = (path) => path.slice(0, Math.max(0, path.lastIndexOf("/")));

/** The style that lays an element over this part of its parent. */
export function placed({ left, top, width, height }) {
  return { left: `${left * 100}%`, top: `${top * 100}%`, width: `${width * 100}%`, height: `${height * 100}%` };
}

export const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

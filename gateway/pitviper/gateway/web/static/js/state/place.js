// Where the user is, and its link. A link holds the whole search, after the `#`, so no server ever sees it.

export const USUAL_METHOD = { algorithm: "adefault", options: {} };

const WORDS = ["view", "text", "plot", "open", "side"];
const LISTS = { collections: "in", folders: "folder", keywords: "keyword" };
const METHODS = [["algorithm", "options"], ["versus", "versus-options"]];
const SIDES = ["left", "top", "width", "height"];

/** An example is `ID@REGION@OBJECTS`. Its id is an image's, or `file:KEY`, or `sketch:SHAPES`, and holds no `@`. */
function exampleIn([name, value]) {
  const [id, box, objects] = value.split("@");
  const region = box ? Object.fromEntries(SIDES.map((side, index) => [side, Number(box.split(",")[index])])) : null;
  return { id, relevance: name === "like" ? 1 : -1, region, objects: objects?.split(",").map(Number) };
}

function writtenExample({ id, relevance, region, objects = [] }) {
  const box = region ? SIDES.map((side) => Number(region[side].toFixed(4))) : "";
  return [relevance > 0 ? "like" : "unlike", `${id}@${box}@${objects}`.replace(/@+$/, "")];
}

function optionsIn(json) {
  try {
    return { ...JSON.parse(json) };
  } catch {
    // A link that was cut short still opens.
    return {};
  }
}

export function placeAt(link) {
  const parts = new URLSearchParams(link.slice(1));
  const methods = METHODS.filter(([name], side) => side === 0 || parts.has(name));
  return {
    ...Object.fromEntries(WORDS.map((name) => [name, parts.get(name) ?? ""])),
    ...Object.fromEntries(Object.entries(LISTS).map(([name, key]) => [name, parts.getAll(key)])),
    examples: [...parts].filter(([name]) => name === "like" || name === "unlike").map(exampleIn),
    methods: methods.map(([algorithm, options]) => ({
      algorithm: parts.get(algorithm) || USUAL_METHOD.algorithm,
      options: optionsIn(parts.get(options)),
    })),
  };
}

export function linkTo(place) {
  const parts = [
    ...Object.entries(LISTS).flatMap(([name, key]) => place[name].map((value) => [key, value])),
    ...place.examples.map(writtenExample),
    ...place.methods.flatMap(({ algorithm, options }, side) => [
      [METHODS[side][0], side || algorithm !== USUAL_METHOD.algorithm ? algorithm : ""],
      [METHODS[side][1], Object.keys(options).length ? JSON.stringify(options) : ""],
    ]),
    ...WORDS.map((name) => [name, place[name]]),
  ];
  // These signs need no escape after a `#`, and a link is shorter and clearer with them.
  return `#${new URLSearchParams(parts.filter(([, value]) => value))}`.replace(/%(2F|2C|3A|3B|40)/g, decodeURIComponent);
}

export const isSearch = (place) => Boolean(place.examples.length || place.text);

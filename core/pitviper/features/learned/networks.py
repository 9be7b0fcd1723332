"""Run a model: on a GPU if there is one, and in bfloat16 where the hardware has it natively.

A process loads a tower once, when it is first needed, and runs it on one thread, because there is
already a process for each core.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from pitviper.errors import PitviperError, Unavailable
from pitviper.features.learned.models import Model, folder_of, settings_in

# A larger batch falls out of a processor's cache.
_BATCH = {"cpu": 4, "cuda": 64}
_OWN_FILES_ONLY = {"local_files_only": True, "trust_remote_code": False}

torch.set_num_threads(1)
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def embed_pictures(model: Model, tower: str, pixels: Sequence[NDArray[np.uint8]]) -> NDArray[np.float32]:
    """`tower` is a class of transformers. Each picture is [row, column, colour]."""
    with _running(model):
        network, (device, dtype), vectors = _load(model, tower), _hardware(), []
        settings = settings_in(folder_of(model), "preprocessor_config.json")
        mean, spread = (torch.tensor(settings[name], device=device) for name in ("image_mean", "image_std"))
        for batch in torch.from_numpy(np.stack(pixels)).split(_BATCH[device]):
            values = (batch.to(device).float() / 255 - mean) / spread
            vectors.append(network(pixel_values=values.permute(0, 3, 1, 2).to(dtype)).pooler_output)
        return np.asarray(torch.cat(vectors).float().cpu())


def embed_text(model: Model, tower: str, text: str) -> NDArray[np.float32]:
    with _running(model):
        network = _load(model, tower)
        # SigLIP reads its vector off the last position, and was trained with all of them filled.
        length = network.config.max_position_embeddings
        tokens = _tokenizer(model)(
            [text], padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        return np.asarray(
            network(input_ids=tokens["input_ids"].to(network.device)).pooler_output[0].float().cpu()
        )


@cache
def _hardware() -> tuple[str, Any]:
    """Emulated bfloat16 is several times slower than float32."""
    if torch.cuda.is_available():
        device, is_native = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device, is_native = "cpu", torch.cpu.get_capabilities().get("avx512_bf16", False)
    return device, torch.bfloat16 if is_native else torch.float32


@cache
def _load(model: Model, tower: str) -> Any:
    device, dtype = _hardware()
    # On a processor, PyTorch's fused attention is slower in bfloat16 than plain products are.
    attention = "eager" if (device, dtype) == ("cpu", torch.bfloat16) else "sdpa"
    network, report = getattr(transformers, tower).from_pretrained(
        folder_of(model),
        dtype=dtype,
        attn_implementation=attention,
        use_safetensors=True,
        output_loading_info=True,
        **_OWN_FILES_ONLY,
    )
    # transformers would fill these with random numbers, and other ones in each process.
    if missing := report["missing_keys"]:
        raise Unavailable(f"the model {model.source} lacks weights, such as {min(missing)}")
    return network.to(device)


@cache
def _tokenizer(model: Model) -> Any:
    return transformers.AutoTokenizer.from_pretrained(folder_of(model), **_OWN_FILES_ONLY)


@contextmanager
def _running(model: Model) -> Iterator[None]:
    """A picture is only an array by now, so no failure here is one file's fault."""
    try:
        with torch.inference_mode():
            yield
    except PitviperError:
        raise
    except torch.OutOfMemoryError:
        raise Unavailable(
            f"the GPU has no room for the model {model.source}: use fewer --processes"
        ) from None
    except Exception as error:  # Damaged weights and odd settings are reported through many types.
        reason = str(error).strip().partition("\n")[0]
        raise Unavailable(f"cannot run the model {model.source}: {type(error).__name__}: {reason}") from None

"""Grows a build from a text prompt by score distillation, and saves it as a map for the editor.

    pip install diffusers transformers
    python examples/blocks_from_prompt.py "a stone tower" --model NAME_OR_FOLDER

The model is a Stable Diffusion 1, 2 or XL pipeline that diffusers can load. One of full size needs a GPU.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from blocks_train import ImageLoss, save, train
from torch import Tensor

# The model is told which side it is looking at, or else it paints a front on every side.
SIDES = ("front", "side", "back", "overhead")
OVERHEAD_ELEVATION = 60
# Of the model's timesteps. DreamFusion leaves out both ends, where the predictions are unstable.
NOISE_RANGE = 0.02, 0.98


@dataclass
class Denoiser:
    """A frozen latent diffusion model, with its prompts."""

    encode: Callable[[Tensor], Tensor]
    """From RGB [B, 3, H, W] in [0, 1] to latents, with gradients."""
    predict: Callable[[Tensor, Tensor, np.ndarray], tuple[Tensor, Tensor]]
    """From noisy latents, timesteps [B] and view matrices to the predictions without the prompt and with it."""
    prediction_type: str
    """Those are of the noise if this is "epsilon", and of the velocity if it is "v_prediction"."""
    alphas_cumprod: Tensor
    """The share of the variance that is signal, at each timestep."""
    resolution: tuple[int, int]


def score_distillation(model: Denoiser, guidance: float) -> ImageLoss:
    """A loss whose gradient is that of DreamFusion (Poole et al. 2022, equation 3), with w(t) = sigma^2."""
    if model.prediction_type not in ("epsilon", "v_prediction"):
        raise ValueError(f"the model must predict epsilon or v, but its prediction type is {model.prediction_type!r}")
    first, last = (round(share * len(model.alphas_cumprod)) for share in NOISE_RANGE)

    def loss(images: Tensor, views: np.ndarray) -> Tensor:
        latents = model.encode(images)
        with torch.no_grad():
            timesteps = torch.randint(first, last, (len(latents),), device=latents.device)
            signal = model.alphas_cumprod[timesteps].view(-1, 1, 1, 1)
            alpha, sigma, noise = signal.sqrt(), (1 - signal).sqrt(), torch.randn_like(latents)
            noisy = alpha * latents + sigma * noise
            plain, prompted = model.predict(noisy, timesteps, views)
            predicted = plain + guidance * (prompted - plain)
            if model.prediction_type == "v_prediction":  # v = alpha * noise - sigma * latents
                predicted = alpha * predicted + sigma * noisy
            target = latents - sigma**2 * (predicted - noise)
        return (latents - target).square().mean() / 2

    return loss


def sides_seen(views: np.ndarray) -> np.ndarray:
    """For each view matrix, an index into SIDES. The front faces +z."""
    x, y, z = views[:, 2, :3].T  # Towards the camera.
    around = np.where(abs(x) > abs(z), 1, np.where(z > 0, 0, 2))
    return np.where(y > np.sin(np.radians(OVERHEAD_ELEVATION)), 3, around)


def load_denoiser(name: str, prompt: str, negative_prompt: str, device: str) -> Denoiser:
    """`name` is a model on the Hugging Face Hub, or a folder."""
    from diffusers import DDPMScheduler, DiffusionPipeline

    kind = DiffusionPipeline.load_config(name)["_class_name"]
    if kind not in ("StableDiffusionPipeline", "StableDiffusionXLPipeline"):
        raise ValueError(f"{name} is a {kind}, but must be a Stable Diffusion 1, 2 or XL pipeline from text to image")
    pipeline = DiffusionPipeline.from_pretrained(name)
    # The autoencoder stays in float32, as its gradients underflow in float16, and XL's values overflow.
    vae = pipeline.vae.requires_grad_(False).to(device, torch.float32)
    unet = pipeline.unet.requires_grad_(False).to(device, torch.float32 if device == "cpu" else torch.float16)
    side = unet.config.sample_size * pipeline.vae_scale_factor

    with torch.no_grad():
        encoded = pipeline.encode_prompt(
            prompt=[f"{prompt}, {seen} view" for seen in SIDES],
            negative_prompt=[negative_prompt] * len(SIDES) if negative_prompt else None,
            device="cpu",
            num_images_per_prompt=1,
            do_classifier_free_guidance=True,
        )
    # Each is [2, sides, ...]: without the prompt, and with it. Only XL has the second, its pooled embeddings.
    texts, *pooled = (
        torch.stack([plain, prompted]).to(device, unet.dtype)
        for prompted, plain in zip(encoded[::2], encoded[1::2], strict=True)
    )
    uncropped = torch.tensor([side, side, 0, 0, side, side], device=device, dtype=unet.dtype)

    def encode(images: Tensor) -> Tensor:
        return vae.encode(2 * images - 1).latent_dist.mode() * vae.config.scaling_factor

    def predict(noisy: Tensor, timesteps: Tensor, views: np.ndarray) -> tuple[Tensor, Tensor]:
        seen, extra = sides_seen(views).tolist(), None
        if pooled:
            extra = {"text_embeds": pooled[0][:, seen].flatten(0, 1), "time_ids": uncropped.repeat(2 * len(seen), 1)}
        twice = noisy.repeat(2, 1, 1, 1).to(unet.dtype), timesteps.repeat(2)
        plain, prompted = unet(*twice, texts[:, seen].flatten(0, 1), added_cond_kwargs=extra).sample.float().chunk(2)
        return plain, prompted

    # The pipeline's own scheduler is for sampling. This one has the schedule that the model was trained with.
    schedule = DDPMScheduler.from_config(pipeline.scheduler.config)
    return Denoiser(encode, predict, schedule.config.prediction_type, schedule.alphas_cumprod.to(device), (side, side))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompt")
    parser.add_argument("--model", required=True, help="a name on the Hugging Face Hub, or a folder")
    parser.add_argument("--negative-prompt", default="")
    parser.add_argument("--guidance", type=float, default=100, help="1 is none; the default is DreamFusion's")
    parser.add_argument("--grid", type=int, default=24, help="cells along each side")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--batch", type=int, default=1, help="views in each step")
    parser.add_argument("--rate", type=float, default=0.05, help="the learning rate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", default="out/prompted", help="the name of the .json and .png files to write")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args()
    if min(arguments.grid, arguments.steps, arguments.batch, arguments.rate) <= 0:
        parser.error("--grid, --steps, --batch and --rate must be positive")

    try:
        model = load_denoiser(arguments.model, arguments.prompt, arguments.negative_prompt, arguments.device)
        loss = score_distillation(model, arguments.guidance)
    except (OSError, ValueError, ImportError) as error:
        parser.exit(1, f"error: {error}\n")
    torch.manual_seed(arguments.seed)
    options = (arguments.grid,) * 3, model.resolution, arguments.batch, arguments.rate
    save(train(loss, arguments.steps, arguments.device, *options), arguments.output)


if __name__ == "__main__":
    main()

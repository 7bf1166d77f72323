import importlib
import json
import string
import sys
from pathlib import Path

import pytest
import torch

from anyrast import blocks, camera, files

ALPHAS_CUMPROD = (1 - torch.linspace(0.00085**0.5, 0.012**0.5, 1000) ** 2).cumprod(0)  # Stable Diffusion's.
PREDICTIONS = ["epsilon", "v_prediction"]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield importlib.import_module
    torch.set_num_threads(threads)


def test_the_tower_grows(example):
    training = example("blocks_train")
    tower = training.tower()
    found = training.train(training.pictures_of(tower), 50, "cpu")
    shot = camera.orbit(40, 25, 42, (0, 14, 0)), training.PROJECTION, (64, 64)
    assert blocks.compare_images(found.render(*shot), tower.render(*shot)).geometry_match > 0.99


def exact_prediction(kind, noisy, timesteps, mean, deviation):
    """The expected noise or velocity, if the latents are normally distributed."""
    signal = ALPHAS_CUMPROD[timesteps].view(-1, 1, 1, 1)
    alpha, sigma = signal.sqrt(), (1 - signal).sqrt()
    scaled = (noisy - alpha * mean) / (alpha**2 * deviation**2 + sigma**2)
    noise, latents = sigma * scaled, mean + alpha * deviation**2 * scaled
    return noise if kind == "epsilon" else alpha * noise - sigma * latents


@pytest.mark.parametrize("kind", PREDICTIONS)
@pytest.mark.parametrize("guidance", [1, 7.5])
def test_distillation_finds_the_mode_of_the_guided_distribution(example, kind, guidance):
    def predict(noisy, timesteps, views):
        return tuple(exact_prediction(kind, noisy, timesteps, mean, 0.3) for mean in (0.2, 0.3))

    prompted = example("blocks_from_prompt")
    loss = prompted.score_distillation(prompted.Denoiser(lambda x: x, predict, kind, ALPHAS_CUMPROD, (8, 8)), guidance)
    images = torch.zeros(16, 3, 8, 8, requires_grad=True)
    optimizer = torch.optim.SGD([images], lr=0.2 * images.numel())
    for _ in range(200):
        optimizer.zero_grad()
        loss(images, None).backward()
        optimizer.step()
    assert images.mean().item() == pytest.approx(0.2 + guidance * 0.1, abs=0.005)
    assert images.std() < 0.05


@pytest.mark.parametrize("kind", PREDICTIONS)
def test_distillation_builds_what_an_exact_denoiser_knows(example, kind):
    training, prompted = example("blocks_train"), example("blocks_from_prompt")
    grid = torch.zeros(6, 6, 6, dtype=int)
    grid[:, 0], grid[2:4, 1:4, 2:4], grid[1:5, 4, 1:5] = 1, 3, 7
    draw, mixing = blocks.BlockMap.from_grid(grid.numpy()).drawer(), torch.linalg.qr(torch.randn(12, 12)).Q

    def encode(images):
        return torch.einsum("oi,bihw->bohw", mixing, torch.pixel_unshuffle(2 * images - 1, 2))

    def predict(noisy, timesteps, views):
        mean = encode(torch.from_numpy(draw(views, training.PROJECTION, (32, 32))).permute(0, 3, 1, 2) / 255)
        return exact_prediction(kind, noisy, timesteps, 0, 1), exact_prediction(kind, noisy, timesteps, mean, 0.1)

    loss = prompted.score_distillation(prompted.Denoiser(encode, predict, kind, ALPHAS_CUMPROD, (32, 32)), 1)
    found = training.train(loss, 150, "cpu", (6, 6, 6), (32, 32)).to_grid()
    found[2:4, 0, 2:4] = 1  # No camera sees the floor under the pillar.
    assert (found == grid.numpy()).all()


def tiny_pipeline(folder, xl, kind):
    """Stable Diffusion's parts with random weights, saved as a real one is."""
    import diffusers
    import transformers

    letters = [letter + end for letter in string.ascii_lowercase + "," for end in ("", "</w>")]
    tokens = ["<|startoftext|>", "<|pad|>", *letters, "<|endoftext|>"]
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    tokenizer = transformers.CLIPTokenizer.from_pretrained(folder, model_max_length=32)
    text = transformers.CLIPTextConfig(
        **{"vocab_size": len(tokens), "bos_token_id": 0, "eos_token_id": len(tokens) - 1, "num_hidden_layers": 2},
        **{"hidden_size": 8, "intermediate_size": 8, "projection_dim": 8, "num_attention_heads": 2},
    )
    widths = {"block_out_channels": (8, 8), "norm_num_groups": 2, "layers_per_block": 1}
    sizes = {
        "addition_embed_type": "text_time",
        "addition_time_embed_dim": 2,
        "projection_class_embeddings_input_dim": 20,
    }
    parts = {
        "tokenizer": tokenizer,
        "text_encoder": transformers.CLIPTextModel(text),
        "vae": diffusers.AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 2, up_block_types=("UpDecoderBlock2D",) * 2, **widths
        ),
        "unet": diffusers.UNet2DConditionModel(
            sample_size=8,
            down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
            cross_attention_dim=16 if xl else 8,
            attention_head_dim=2,
            **widths | (sizes if xl else {}),
        ),
        "scheduler": diffusers.DDIMScheduler(
            1000, 0.00085, 0.012, "scaled_linear", clip_sample=False, steps_offset=1, prediction_type=kind
        ),
    }
    if xl:
        second = transformers.CLIPTextModelWithProjection(text)
        pipeline = diffusers.StableDiffusionXLPipeline(**parts, tokenizer_2=tokenizer, text_encoder_2=second)
    else:
        unchecked = {"safety_checker": None, "feature_extractor": None, "requires_safety_checker": False}
        pipeline = diffusers.StableDiffusionPipeline(**parts, **unchecked)
    pipeline.save_pretrained(folder / "model")
    return pipeline


@pytest.mark.parametrize(("xl", "kind", "negative"), [(False, "v_prediction", "fog"), (True, "epsilon", "")])
def test_a_loaded_model_predicts_what_its_own_pipeline_does(example, tmp_path, xl, kind, negative):
    pipeline = tiny_pipeline(tmp_path, xl, kind)
    model = example("blocks_from_prompt").load_denoiser(str(tmp_path / "model"), "a hut", negative, "cpu")
    assert (model.prediction_type, model.resolution) == (kind, (16, 16))
    torch.testing.assert_close(model.alphas_cumprod, ALPHAS_CUMPROD)

    calls = []
    pipeline.unet.register_forward_hook(lambda _, given, result: calls.append((*given, result[0])))
    prompts = [f"a hut, {side} view" for side in ("back", "front", "overhead", "side")]
    pipeline(prompts, negative_prompt=[negative] * 4 if negative else None, num_inference_steps=2, output_type="latent")
    noisy, timestep, expected = calls[0]
    found = model.predict(noisy[:4], timestep.repeat(4), camera.orbit([170, -20, 0, 260], [10, 30, 65, 0], 9))
    torch.testing.assert_close(torch.cat(found), expected, atol=1e-5, rtol=0)
    assert (found[0] - found[1]).abs().max() > 1e-3

    images = torch.rand(1, 3, 16, 16)
    latents = pipeline.vae.encode(pipeline.image_processor.preprocess(images)).latent_dist.mean
    torch.testing.assert_close(model.encode(images), latents * pipeline.vae.config.scaling_factor)


def test_the_prompt_example_runs_and_refuses_other_models(example, tmp_path, monkeypatch, capsys):
    tiny_pipeline(tmp_path, False, "epsilon")
    monkeypatch.chdir(tmp_path)
    options = "--model model --grid 4 --steps 6 --rate 2 --device cpu"
    monkeypatch.setattr(sys, "argv", ["blocks_from_prompt.py", "a hut", *options.split()])
    example("blocks_from_prompt").main()
    assert len(blocks.load_map("out/prompted.json")) > 0  # The grid starts empty, so gradients have reached it.
    assert files.read_image("out/prompted.png").shape == (512, 512, 4)

    Path("model/model_index.json").write_text('{"_class_name": "FluxPipeline"}')
    with pytest.raises(SystemExit):
        example("blocks_from_prompt").main()
    assert "is a FluxPipeline, but must be" in capsys.readouterr().err

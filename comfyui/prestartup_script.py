"""ComfyUI runs this before it loads any pack, so every pack finds the drop-ins. It must not import PyTorch."""

import anyrast.compat

anyrast.compat.install()

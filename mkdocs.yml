# `make docs` builds the manual into out/site. The site loads nothing from other hosts.
site_name: anyrast
site_dir: out/site
use_directory_urls: false # So that the pages also open from the disk.
exclude_docs: scripts/
hooks: [docs/scripts/site_hooks.py]

theme:
  name: material
  font: false # The theme would fetch its fonts from Google.
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    primary: teal

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # As on GitHub.

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # The compiled module is read from its stub, so nothing has to be built.
            docstring_options: { warn_missing_types: false }
            docstring_section_style: list
            filters: public
            heading_level: 2
            line_length: 80
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_root_toc_entry: false
            show_source: false
            show_symbol_type_heading: true
            summary: { classes: true, functions: true }

nav:
  - Start:
      - Overview: index.md
      - install.md
      - Tutorial: tutorial.md
  - Rendering and training:
      - render.md
      - light.md
      - operations.md
      - outlines.md
      - fitting.md
      - meshes-and-cameras.md
      - conventions.md
  - Tools:
      - cli.md
      - bake.md
      - unwrap.md
      - blocks.md
      - circles.md
      - server.md
  - Other people's programs:
      - nvdiffrast.md
      - hunyuan3d.md
      - comfyui.md
      - run.md
  - Running it:
      - backends.md
      - performance.md
      - limits.md
      - changelog.md
  - Reference:
      - reference/anyrast.md
      - reference/mesh.md
      - reference/camera.md
      - reference/light.md
      - reference/files.md
      - reference/rendering.md
      - reference/bake.md
      - reference/blocks.md
      - reference/circles.md
      - reference/backends.md
      - reference/compat.md
  - Changing anyrast:
      - architecture.md
      - kernels.md
      - development.md

site_name: csijax
theme:
  name: readthedocs
  highlightjs: false # it would be loaded from another site

extra_css: [tables.css]

nav:
  - index.md
  - tutorial.md
  - data.md
  - training.md
  - evaluation.md
  - deployment.md
  - extending.md
  - scaling.md
  - results.md
  - development.md
  - Reference:
      - reference/api.md
      - reference/formats.md
      - reference/datasets.md
      - reference/models.md
      - reference/imaging.md
      - reference/files.md

# With --strict, each of these stops the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            merge_init_into_class: true
            docstring_section_style: list
            docstring_options:
              warnings: false # Several arguments may share one description.

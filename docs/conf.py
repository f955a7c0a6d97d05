"""Sphinx's settings. Build with ``sphinx-build -W docs build/manual``."""

import scvstats

project = "scvstats"
release = scvstats.__version__
html_theme = "furo"
html_title = f"scvstats {release}"
html_show_copyright = False

extensions = [
    "matplotlib.sphinxext.plot_directive",
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
myst_heading_anchors = 3
templates_path = ["templates"]
exclude_patterns = ["templates"]
autodoc_typehints = "none"
napoleon_use_param = False
napoleon_use_rtype = False
plot_formats = [("png", 110)]
plot_html_show_formats = plot_html_show_source_link = False

sphinx_gallery_conf = {
    "examples_dirs": "../vignettes",
    "gallery_dirs": "vignettes",
    # These two read tables that have no licence, and so are not shipped.
    "filename_pattern": r"^(?!.*(scv_ncaa|smocl_batting))",
    "capture_repr": (),
    "download_all_examples": False,
    "write_computation_times": False,
}

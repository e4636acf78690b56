"""The napari plugin. Only `window`, `layers`, `widgets` and the panels import napari or Qt."""

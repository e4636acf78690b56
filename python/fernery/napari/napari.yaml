name: fernery
display_name: fernery
contributions:
  commands:
    - id: fernery.paint
      python_name: fernery.napari.paint_panel:PaintPanel
      title: Paint and segment
    - id: fernery.run
      python_name: fernery.napari.model_panel:ModelPanel
      title: Run a model
  widgets:
    - command: fernery.paint
      display_name: Paint and segment
    - command: fernery.run
      display_name: Run a model

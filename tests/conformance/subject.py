"""How an estimator joins the conformance suite: a module in subjects/ with a list called SUBJECTS."""

from conformance.checks import values_in


class Subject:
    """A tiny, quick instance of one estimator, with data to fit it on. Its fit should take well under 1 s."""

    name = ""
    takes_images = True
    """False where an input is a row of a table."""
    takes_volumes = False
    """True where an array of four or five axes is an input too."""
    fixed_size = False
    """True where all images must have one size."""
    scale_free = False
    """True where pixels are only compared with each other, so that no range is learned and none is wrong."""

    def make(self, **params):
        """An unfitted estimator with small settings. `params` may hold n_jobs and random_state."""
        raise NotImplementedError

    def training_inputs(self):
        """A list of H×W×3 uint8 arrays (or of rows), the same on every call."""
        raise NotImplementedError

    def fit(self, model, inputs):
        """Fits on `training_inputs`, perhaps as paths or of another pixel type, and returns the model."""
        raise NotImplementedError

    def test_inputs(self):
        """Two to four inputs like the training ones, on which the model finds something."""
        raise NotImplementedError

    def answers(self, model, inputs):
        """A list with an answer for each input: an array, None, or a tuple of those. Include the scores."""
        raise NotImplementedError

    def labels(self, model, inputs):
        """For each input, a list of what the model decided. By default, its answer less the floats."""
        answers = map(values_in, self.answers(model, inputs))
        return [[value for value in values if not isinstance(value, float)] for values in answers]

    def long_fit(self):
        """Starts a fit that would take at least 5 s, after under 1 s of making its data. It gets a Ctrl-C."""
        raise NotImplementedError

"""A recurrent cell that processes frequency bands in order. A subclass adds a halting rule."""

from typing import Any, NamedTuple

import keras
from keras import ops

from tfsed.layers.recurrence import compute_gru_step, create_recurrent_projection


class BandState(NamedTuple):
    """A frame's state after some of its bands. In the paper the fields are a, q, s and p."""

    scores: Any  # (batch, classes)
    mixed_state: Any  # (batch, units): the state that the next frame starts from
    state: Any  # (batch, units): the state that the next band starts from
    doubt: Any  # (batch, 1)


@keras.saving.register_keras_serializable(package="tfsed")
class BandCell(keras.layers.Layer):
    """One GRU that steps through a frame's bands (the paper's equation 1), for use in `keras.layers.RNN`.

    This class processes every band, and the last band gives the scores. To add a halting rule, override
    `doubt`, `mix`, `margin` and `ponder`.

    Input: (batch, bands, features). State: (batch, units).
    Output: (batch, classes + 2): the scores, the ponder cost and the count of bands used.

    Args:
        units: The size of the GRU's state.
        classes: The count of scores.
        halting: Whether inference skips the bands after the margin turns positive.
        memory_steps: The initial time constant of the slowest unit, in bands.
        hidden_units: The size of a hidden layer before the classifier, or 0 for none.
    """

    activation = "softmax"
    thresholds: Any = None  # the last argument of `margin`

    def __init__(
        self,
        units: int,
        classes: int,
        *,
        halting: bool = True,
        memory_steps: int = 1,
        hidden_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        min_classes = 2 if self.activation == "softmax" else 1
        if units < 1:
            raise ValueError(f"`units` must be at least 1. Received: units={units}")
        if classes < min_classes:
            raise ValueError(f"`classes` must be at least {min_classes}. Received: classes={classes}")
        self.units = units
        self.classes = classes
        self.halting = halting
        self.memory_steps = memory_steps
        self.hidden_units = hidden_units
        self.state_size = units
        self.output_size = classes + 2
        # The input projection is separate, so that an export can compute it for many frames at once.
        # .keras files store weights under these attributes' names, their order, and `dense_layers`.
        self.from_band = keras.layers.Dense(3 * units, name="from_band")
        self.from_state = create_recurrent_projection(units, memory_steps)
        self.classifier = keras.layers.Dense(classes, activation=self.activation, name="classifier")
        if hidden_units:
            self.hidden = keras.layers.Dense(hidden_units, activation="relu", name="hidden")

    @property
    def dense_layers(self) -> list[keras.layers.Dense]:
        """The `Dense` attributes, a subclass's included."""
        return [value for value in vars(self).values() if isinstance(value, keras.layers.Dense)]

    def build(self, input_shape: tuple) -> None:
        if len(input_shape) != 3:
            raise ValueError(
                f"Each time step must be shaped (batch, bands, features). Received: input_shape={input_shape}"
            )
        input_sizes = {self.from_band: input_shape[-1], self.classifier: self.hidden_units or self.units}
        for layer in self.dense_layers:
            layer.build((None, input_sizes.get(layer, self.units)))

    def classify(self, state: Any) -> Any:
        """Compute one band's scores (..., classes) from the GRU's `state` (..., units)."""
        return self.classifier(self.hidden(state) if self.hidden_units else state)

    def doubt(self, state: Any) -> Any:
        """Compute one band's uncertainty (batch, 1) from the GRU's `state` (batch, units)."""
        return ops.ones_like(state[:, :1])

    def mix(self, previous_state: BandState, candidate_state: BandState) -> BandState:
        """Combine the earlier bands' state with the state that the newest band gives alone."""
        return candidate_state

    def margin(self, band_state: BandState, bands_left: int, thresholds: Any) -> Any:
        """Compute the halting margin (batch, 1). A frame halts once it is positive."""
        return -ops.ones_like(band_state.doubt)

    def ponder(self, band_states: list[BandState]) -> Any:
        """Compute a frame's ponder cost (batch, 1) from its state after each band."""
        return ops.zeros_like(band_states[0].doubt)

    def process_first_band(self, input_projection: Any, state: Any) -> BandState:
        """Run one GRU step, with no mixing.

        Args:
            input_projection: The output of `from_band`, (batch, 3 * units).
            state: The GRU's state, (batch, units).

        Returns:
            The `BandState` of this band alone.
        """
        state = compute_gru_step(input_projection, self.from_state(state), state)
        return BandState(self.classify(state), state, state, self.doubt(state))

    def process_next_band(self, input_projection: Any, previous_state: BandState) -> BandState:
        """Run one GRU step, and `mix` its result into `previous_state`."""
        return self.mix(previous_state, self.process_first_band(input_projection, previous_state.state))

    def compute_continue_mask(self, band_state: BandState, bands_left: int, band: Any, training: bool) -> Any:
        """Return which examples process the next `band`, as booleans (batch, 1), or None if all do."""
        if training or not self.halting:
            return None
        return self.margin(band_state, bands_left, self.thresholds) <= 0

    def call(self, inputs: Any, states: Any, training: bool = False) -> tuple[Any, list]:
        def process(bands: Any, state: Any, *weights: Any) -> tuple[Any, Any]:
            with keras.StatelessScope(list(zip(self.weights, weights, strict=True))):
                return self._process_frame(bands, state, training)

        # Recomputing a frame for its gradient is faster than storing every band's activations.
        outputs, state = (keras.remat(process) if training else process)(
            inputs, *keras.tree.flatten(states), *map(ops.convert_to_tensor, self.weights)
        )
        return outputs, [state]

    def _process_frame(self, bands: Any, state: Any, training: bool) -> tuple[Any, Any]:
        first_band, *later_bands = ops.unstack(bands, axis=1)
        band_states = [self.process_first_band(self.from_band(first_band), state)]
        band_count = active = ops.ones_like(band_states[0].doubt)
        for index, band in enumerate(later_bands):
            previous = band_states[-1]
            current = self.process_next_band(self.from_band(band), previous)
            mask = self.compute_continue_mask(previous, len(later_bands) - index, band, training)
            if mask is not None:
                active = active * ops.cast(mask, active.dtype)
                pairs = zip(current, previous, strict=True)
                current = BandState(*(ops.where(active > 0, *pair) for pair in pairs))
                current = current._replace(doubt=current.doubt * active)
            band_states.append(current)
            band_count = band_count + active
        last = band_states[-1]
        return ops.concatenate([last.scores, self.ponder(band_states), band_count], axis=-1), last.mixed_state

    def get_config(self) -> dict[str, Any]:
        names = ("units", "classes", "halting", "memory_steps", "hidden_units")
        return super().get_config() | {name: getattr(self, name) for name in names}

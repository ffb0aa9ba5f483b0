"""The GRU's arithmetic, and a time loop that trains quickly."""

from typing import Any

import keras
import numpy as np
from keras import ops


def create_recurrent_projection(units: int, memory_steps: int) -> keras.layers.Dense:
    """Create a GRU's recurrent kernel and bias, with initial time constants from 1 to `memory_steps`."""
    if memory_steps < 1:
        raise ValueError(f"`memory_steps` must be at least 1. Received: memory_steps={memory_steps}")
    bias = np.pad(np.linspace(0, np.log(memory_steps), units, dtype="float32"), (0, 2 * units))
    return keras.layers.Dense(
        3 * units,
        kernel_initializer="orthogonal",
        bias_initializer=keras.initializers.Constant(bias),
        name="from_state",
    )


@ops.custom_gradient
def compute_gru_step(input_projection: Any, recurrent_projection: Any, state: Any) -> Any:
    """Compute a GRU's next state.

    It slices, since LiteRT is slow at a split. The gradient is explicit, since XLA is slow at a slice's.

    Args:
        input_projection: The input times the kernel, plus its bias, (batch, 3 * units).
        recurrent_projection: The state times the recurrent kernel, plus its bias, (batch, 3 * units).
        state: (batch, units).

    Returns:
        The next state, (batch, units).
    """
    units = state.shape[-1]
    gates = ops.sigmoid(input_projection + recurrent_projection)
    update_gate = gates[:, :units]
    reset_gate = gates[:, units : 2 * units]
    recurrent_candidate = recurrent_projection[:, 2 * units :]
    candidate = ops.tanh(input_projection[:, 2 * units :] + reset_gate * recurrent_candidate)

    def compute_gradients(*args: Any, upstream: Any = None) -> tuple[Any, Any, Any]:
        upstream = args[0] if upstream is None else upstream  # Keras's backends differ in this.
        candidate_gradient = upstream * (1 - update_gate) * (1 - candidate * candidate)
        gate_gradients = [
            upstream * (state - candidate) * update_gate * (1 - update_gate),
            candidate_gradient * recurrent_candidate * reset_gate * (1 - reset_gate),
        ]
        return (
            ops.concatenate([*gate_gradients, candidate_gradient], 1),
            ops.concatenate([*gate_gradients, candidate_gradient * reset_gate], 1),
            upstream * update_gate,
        )

    return candidate + update_gate * (state - candidate), compute_gradients


@keras.saving.register_keras_serializable(package="tfsed")
class HalfGRUCell(keras.layers.Layer):
    """A GRU without its input projection, which a dense layer before it computes for all frames at once.

    Input: (batch, 3 * units). State and output: (batch, units).

    Args:
        units: The size of the state.
        memory_steps: The initial time constant of the slowest unit, in steps.
    """

    def __init__(self, units: int, *, memory_steps: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = self.state_size = units
        self.memory_steps = memory_steps
        self.from_state = create_recurrent_projection(units, memory_steps)

    def build(self, input_shape: tuple) -> None:
        self.from_state.build((None, self.units))

    def call(self, inputs: Any, states: Any) -> tuple[Any, list]:
        [state] = keras.tree.flatten(states)
        state = compute_gru_step(inputs, self.from_state(state), state)
        return state, [state]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "memory_steps": self.memory_steps}


@keras.saving.register_keras_serializable(package="tfsed")
class QuickRNN(keras.layers.RNN):
    """`keras.layers.RNN` with a faster gradient. .keras files store weights under this class's name."""

    def inner_loop(self, *args: Any, **kwargs: Any) -> Any:
        # Weights that are read inside the loop would be copied at each step, for the gradient.
        with keras.StatelessScope([(weight, ops.copy(weight)) for weight in self.weights]):
            return super().inner_loop(*args, **kwargs)

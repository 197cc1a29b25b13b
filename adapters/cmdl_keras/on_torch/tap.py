"""The tap on torch, where the tensors can simply be kept, and `torch.compile` checks its traces."""

from collections.abc import Sequence

from cmdl_keras.tap import Listener, Nest, Tap


class TorchTap(Tap):
    def _execute(self, listeners: Sequence[Listener], *arguments: Nest) -> Nest:
        (batches,) = arguments
        logs: Nest = {}
        for batch in batches:
            with self._spying():
                logs, call = self._watch(self._original, [batch])
            self._report(listeners, [call])
        return logs

"""Gives each job its own seed for each random number generator that no import has seeded."""

from __future__ import annotations

import os
import sys

from parun_safety import PreloadError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# NumPy takes 128 bits from the operating system, and PyTorch at least 53. An explicit seed is
# assumed to be shorter than these limits.
MIN_NUMPY_ENTROPY = 2**96
MIN_TORCH_ENTROPY = 2**32


class GeneratorTracker:
    """As a context manager, records the calls of `random.Random.seed`."""

    def __init__(self) -> None:
        self.random_module: Any = None
        self.unseeded_generators: dict[int, Any] = {}
        self.seeded_global_state: object = None
        self.numpy_generators: list[Any] = []

    def __enter__(self) -> None:
        try:
            module: Any = __import__("random")
        except PreloadError:
            # A module of the user shadows `random` or one of its imports.
            return
        self.random_module = module
        self.original_seed = module.Random.seed

        def record_seed(generator: Any, a: object = None, version: int = 2) -> None:
            self.original_seed(generator, a, version)
            if generator is module._inst:
                self.seeded_global_state = a is not None or None
            elif a is None:
                self.unseeded_generators[id(generator)] = generator
            else:
                self.unseeded_generators.pop(id(generator), None)

        module.Random.seed = record_seed
        module.seed = module._inst.seed

    def __exit__(self, *exception: object) -> None:
        if module := self.random_module:
            module.Random.seed = self.original_seed
            module.seed = module._inst.seed
            if self.seeded_global_state:
                self.seeded_global_state = module.getstate()

    def record_unseeded_numpy_generators(
        self, objects: list[object], object_types: set[type]
    ) -> None:
        module = sys.modules.get("numpy.random")
        if module is None:
            return
        types = {
            each_type
            for each_type in object_types
            if module.BitGenerator in each_type.__mro__
        }
        for generator in [each for each in objects if type(each) in types]:
            entropy = getattr(getattr(generator, "_seed_seq", None), "entropy", None)
            if isinstance(entropy, int) and entropy >= MIN_NUMPY_ENTROPY:
                self.numpy_generators.append(generator)

    def reseed_generators(self) -> None:
        # `random` reseeds its global generator after a fork, even if it had an explicit seed.
        if self.seeded_global_state:
            self.random_module.setstate(self.seeded_global_state)
        for generator in self.unseeded_generators.values():
            self.original_seed(generator)
        for generator in self.numpy_generators:
            generator.__init__()
        torch_generator = getattr(sys.modules.get("torch"), "default_generator", None)
        if torch_generator and torch_generator.initial_seed() >= MIN_TORCH_ENTROPY:
            torch_generator.seed()
        if process_module := sys.modules.get("multiprocessing.process"):
            process_module.current_process().authkey = os.urandom(32)

"""The paper's quantities for a known domain, and the numbers of episodes that its theorems ask for."""

from regorl.theory.bounds import Bounds, Quantities, bounds, quantities
from regorl.theory.distinguishability import distinguishability
from regorl.theory.rdp import RDP, minimal_rdp

__all__ = ["RDP", "Bounds", "Quantities", "bounds", "distinguishability", "minimal_rdp", "quantities"]

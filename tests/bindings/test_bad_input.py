"""Whatever it is given, every function of the bindings raises a clear error or gives a right answer."""

import inspect

import numpy as np
import pytest

import onedal_bindings as dal
from tests.bindings.contracts import CONTRACTS
from tests.contract import ContractTests
from tests.spoiling import LAYOUTS

pytestmark = [pytest.mark.onedal, pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")]
every_function = pytest.mark.parametrize("contract", CONTRACTS, ids=lambda contract: contract.name)


def test_no_function_or_parameter_is_left_out():
    functions = {name: getattr(dal, name) for name in dal.__all__ if inspect.isfunction(getattr(dal, name))}
    parameters = {name: set(inspect.signature(function).parameters) for name, function in functions.items()}
    covered = {contract.name: set(contract.sample(5, 3, np.float64, 0)) for contract in CONTRACTS}
    assert {name: taken for name, taken in parameters.items() if "X" in taken} == covered


@every_function
class TestEveryFunction(ContractTests):
    pass


@every_function
def test_any_layout_is_taken(contract):
    arguments = contract.sample(20, 4, np.float64, 0)
    for name, description, spoil in contract.spoilers(arguments):
        if description in LAYOUTS and description != "lists":
            assert contract.holds_for({**arguments, name: spoil()}), (name, description)


@every_function
@pytest.mark.parametrize("shape", [(2**31, 3), (5, 2**31), (2**32 + 5, 3)])
def test_a_size_past_32_bits_is_refused(contract, shape):
    arguments = contract.sample(5, 3, np.float64, 0)
    for name in [name for name, value in arguments.items() if np.ndim(value) == 2]:
        with pytest.raises(ValueError, match="each of 1 to 2147483647"):
            contract.run({**arguments, name: np.broadcast_to(1.0, shape)})

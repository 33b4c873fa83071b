from concurrent.futures import ThreadPoolExecutor

import pytest
import sklearn

from sklearnex_uxl import accelerated, config_context, get_config, set_config
from sklearnex_uxl.dispatch import settings


def in_a_new_thread(action):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


def test_the_defaults_come_with_scikit_learns():
    ours = {
        "policy": "auto",
        "backend": "auto",
        "target_offload": "auto",
        "allow_fallback_to_host": True,
        "allow_sklearn_after_onedal": True,
        "strict": False,
        "verify": False,
        "progress": False,
    }
    assert get_config() == {**sklearn.get_config(), **ours}


def test_a_context_nests_passes_other_keys_on_and_is_undone_by_an_error():
    before = get_config()
    with (
        pytest.raises(KeyError),
        config_context(policy="always", assume_finite=True),
        config_context(strict=True, policy=None),
    ):
        assert (get_config()["policy"], get_config()["strict"], sklearn.get_config()["assume_finite"]) == (
            "always",
            True,
            True,
        )
        raise KeyError
    assert get_config() == before


def test_settings_are_local_to_a_thread():
    assert in_a_new_thread(lambda: set_config(backend="native") or get_config()["backend"]) == "native"
    assert get_config()["backend"] == "auto"
    with config_context(backend="native"):
        assert in_a_new_thread(get_config)["backend"] == "auto"


@pytest.mark.parametrize(
    ("setting", "error", "listed"),
    [
        ({"polcy": "always"}, TypeError, "policy, backend"),
        ({"policy": "often"}, ValueError, "'auto', 'always'"),
        ({"backend": "mkl"}, ValueError, "'native', 'onedal'"),
        ({"target_offload": "tpu"}, ValueError, "'cpu'"),
        ({"strict": "yes"}, ValueError, "True, False"),
    ],
)
def test_a_wrong_setting_lists_the_valid_ones_and_changes_nothing(setting, error, listed):
    before = get_config()
    with pytest.raises(error, match=listed):
        set_config(assume_finite=True, **setting)
    assert get_config() == before


def test_variables_give_the_defaults(monkeypatch):
    try:
        monkeypatch.setenv("SKLEARNEX_UXL_POLICY", "always")
        with accelerated():
            assert in_a_new_thread(get_config)["policy"] == "always"
        monkeypatch.setenv("SKLEARNEX_UXL_BACKEND", "mkl")
        with pytest.raises(ValueError, match="SKLEARNEX_UXL_BACKEND cannot be 'mkl'"), accelerated():
            pass
    finally:
        monkeypatch.undo()
        settings.read_environment()

import pytest

pytest.register_assert_rewrite("tune_tools")


@pytest.fixture
def path(tmp_path):
    """Where a test writes its model."""
    return tmp_path / "model.onnx"

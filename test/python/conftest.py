import pytest

pytest.register_assert_rewrite("sample_models", "tune_tools")


@pytest.fixture(autouse=True, scope="session")
def _keep_out_of_the_users_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TUNE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def path(tmp_path):
    """Where a test writes its model."""
    return tmp_path / "model.onnx"

import pytest

from tests.verification.models import write_models


@pytest.fixture(scope="session")
def model_directory(tmp_path_factory):
    """The directory that contains the models of models.py."""
    return write_models(tmp_path_factory.mktemp("verify"))

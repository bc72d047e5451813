import os

import pytest

from support.application import Portal, Service
from support.dialogues import expert
from support.models import write_model


@pytest.fixture(autouse=True)
def typed_keys():
    """Keys that are typed in the app go into the environment."""
    before = dict(os.environ)
    yield
    for name in os.environ.keys() - before.keys():
        del os.environ[name]


@pytest.fixture
def service():
    service = Service(lambda sent: {"text": "B"})
    yield service
    service.close()


@pytest.fixture
def application(service, tmp_path):
    """Writes a model file for `service`."""
    usual = {"api": "http", "url": service.url, "body": {"say": "{{prompt}}"}, "reply": "text"}
    return lambda **settings: write_model(tmp_path, **usual | settings)


@pytest.fixture
def portal():
    portal = Portal(expert)
    yield portal
    portal.close()

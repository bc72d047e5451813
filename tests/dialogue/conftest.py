import pytest

from support.dialogues import runner


@pytest.fixture
def dialogue(cli, server, tmp_path):
    return runner(cli, tmp_path)

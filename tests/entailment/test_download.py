import errno
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import pytest

from wardround.errors import WardroundError
from wardround.providers.download import Download

DOWNLOAD = Download("the judge", "maker/model", "abc", ("a.json", "onnx/b.onnx"), megabytes=4)


@pytest.fixture
def fetched(tmp_path, monkeypatch):
    """The files asked of a scripted hub."""
    names = []

    def download(repository, name, tqdm_class, **settings):
        assert (repository, settings) == ("maker/model", {"revision": "abc", "token": False})
        names.append(name)
        path = tmp_path / "hub" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
        with tqdm_class(total=4, name="huggingface_hub.http_get") as bar:
            bar.update(1)
        return str(path)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setenv("WARDROUND_CACHE", str(tmp_path / "cache"))
    return names


def convert(source, folder):
    (folder / "model").write_text((source / "a.json").read_text())


def test_runs_that_start_together_fetch_once_and_show_progress(fetched):
    notes = []
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(lambda _: DOWNLOAD.prepare("j", convert, notes.append), range(4)))
    assert (folder / "model").read_text() == "a.json"
    assert fetched == ["a.json", "onnx/b.onnx"]
    assert "Fetching the judge (4 MB, once): 25%" in notes
    assert DOWNLOAD.prepare("j", convert, pytest.fail) == folder


def test_a_full_disk_is_named_and_leaves_no_half_made_model(fetched):
    def fill_the_disk(source, folder):
        (folder / "model").write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(WardroundError, match=r"Could not save the judge .*No space left"):
        DOWNLOAD.prepare("j", fill_the_disk, print)
    assert (DOWNLOAD.prepare("j", convert, print) / "model").read_text() == "a.json"


def test_no_network_is_a_plain_error(fetched, monkeypatch):
    def offline(*arguments, **settings):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(WardroundError, match=r"The judge maker/model could not be fetched"):
        DOWNLOAD.prepare("j", convert, print)

import pytest

import regorl
from regorl.log import survey
from regorl.log.frame import to_frame


@pytest.fixture(scope="session")
def frame():
    log = regorl.domains.get("rotating-bandit", arms=3).simulate(100)
    return to_frame(log.batches[0], log.vocabulary, log.roles)


@pytest.fixture(scope="session")
def shards(frame, tmp_path_factory):
    """Seven files, each cut in the middle of an episode."""
    folder = tmp_path_factory.mktemp("shards")
    for number, shard in enumerate(frame.iter_slices(143)):
        shard.write_parquet(folder / f"{number}.parquet")
    return folder


@pytest.fixture
def streaming(monkeypatch):
    """No file's rows are kept in memory."""
    monkeypatch.setattr(survey, "MEMORY_BYTES", 0)

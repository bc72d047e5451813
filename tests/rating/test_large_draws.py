from support.rating import confusion, draw, judged_run
from wardround.store.records.ratings import Item


def test_a_draw_builds_few_more_items_than_it_draws(monkeypatch):
    run, built = judged_run("run", confusion(16, 14, 4, 166), rounds=1), []
    build = Item.__init__
    monkeypatch.setattr(Item, "__init__", lambda *a, **k: built.append(1) or build(*a, **k))
    assert len(draw(run, size=5).items) == 5 <= len(built) <= 10  # Of 200 replies.

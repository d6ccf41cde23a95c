def test_the_demo_prints_a_brief_and_leaves_nothing_behind(cv, home, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    brief = cv("demo").stdout
    for fact in ("goes negative", "Do not add dependencies", "cart.py", "Now write the regression test for refunds."):
        assert fact in brief
    assert list(home.iterdir()) == list(scratch.iterdir()) == []

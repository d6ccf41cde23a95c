from tests.support import REPOSITORY


def test_the_demo_prints_a_brief_and_leaves_nothing_behind(cv, home, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    brief = cv("demo").stdout
    for fact in ("goes negative", "Do not add dependencies", "cart.py", "Now write the regression test for refunds."):
        assert fact in brief
    assert list(home.iterdir()) == list(scratch.iterdir()) == []


def test_the_readme_quotes_the_real_brief(cv):
    quoted = (REPOSITORY / "README.md").read_text().partition("```markdown\n")[2].partition("```")[0].splitlines()
    assert len(quoted) > 5
    assert set(quoted) <= set(cv("demo").stdout.splitlines())

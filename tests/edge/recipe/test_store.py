import pytest

from edge.errors import PickglassError
from edge.recipe.archive import load_recipe
from edge.recipe.store import RecipeStore


@pytest.fixture
def store(tmp_path):
    return RecipeStore(tmp_path / "data")


@pytest.fixture
def recipes(product):
    first = load_recipe(product / "cloth.recipe")
    return first, first.revised("keener", sensitivity=2), first.revised("milder", sensitivity=0.2)


def test_a_new_revision_does_not_go_live_by_name_or_number_until_it_has_run(store, recipes):
    assert store.active() is None and store.all() == []
    old = store.add("twill", recipes[0])
    store.activate(old)
    new = store.add("twill", recipes[1])
    assert store.find(name="twill") == store.find(number=1) == store.active() == old
    store.activate(store.find(digest=new.digest))
    assert (store.find(number=1), store.previous()) == (new, old)
    assert store.load(new).digest == recipes[1].digest


def test_names_are_text_and_keep_their_numbers(store, recipes, tmp_path):
    stored = [store.add(name, recipe) for name, recipe in zip(("../x", "<b>é", "../x"), recipes, strict=True)]
    assert [entry.number for entry in stored] == [1, 2, 1]
    assert {path.parent for path in tmp_path.rglob("*.recipe")} == {tmp_path / "data/recipes"}
    assert store.add("<b>é", recipes[1]) == stored[1] and len(store.all()) == 3
    with pytest.raises(PickglassError, match="printable"):
        store.add("two\nlines", recipes[0])


def test_removal_spares_the_running_recipe_and_shared_content(store, recipes):
    kept, _, gone = store.add("a", recipes[0]), store.add("b", recipes[0]), store.add("b", recipes[1])
    store.activate(kept)
    with pytest.raises(PickglassError, match="is running"):
        store.remove("a")
    store.remove("b")
    assert store.all() == [kept] and store.path(kept).exists() and not store.path(gone).exists()
    with pytest.raises(PickglassError, match="no recipe 'b'"):
        store.find(name="b")


def test_a_file_that_holds_another_recipe_is_damaged(store, recipes):
    recipes[1].save(store.path(stored := store.add("a", recipes[0])))
    with pytest.raises(PickglassError, match="holds another recipe"):
        store.load(stored)


def test_a_newer_index_is_never_overwritten(store, recipes):
    index = store.path(store.add("a", recipes[0])).with_name("index.json")
    index.write_text('{"format": 2}')
    with pytest.raises(PickglassError, match="upgrade pickglass"):
        store.add("b", recipes[1])
    assert index.read_text() == '{"format": 2}'


@pytest.mark.parametrize("content", ["", "{", "{}", None])
@pytest.mark.parametrize("has_copy", [True, False])
def test_a_damaged_index_names_no_recipe_until_one_is_chosen(store, recipes, content, has_copy):
    store.activate(store.add("named in unit.toml", recipes[0]), seed=True)
    store.activate(strict := store.add("strict", recipes[1]))
    index = store.path(strict).with_name("index.json")
    index.unlink() if content is None else index.write_text(content)
    if not has_copy:
        index.with_name("index.copy.json").unlink()
    chosen = store.add("strict", recipes[1])
    assert chosen.number == strict.number or not has_copy
    with pytest.raises(PickglassError, match="was damaged"):
        store.to_start_with(recipes[0])
    store.activate(chosen)
    assert store.to_start_with(recipes[0]) == chosen and store.to_start_with(recipes[2]) is None


def test_with_both_indexes_gone_the_files_are_offered_but_no_number_finds_them(store, recipes):
    store.activate(stored := store.add("a", recipes[0]))
    for index in store.path(stored).parent.glob("index*.json"):
        index.write_text("")
    with pytest.raises(PickglassError, match="no recipe 1"):
        store.find(number=1)
    store.activate(store.find(name=f"recovered {stored.digest}"))
    assert store.load(store.to_start_with(None)).digest == stored.digest


def test_an_index_with_no_copy_gets_one_at_the_start(store, recipes):
    store.activate(stored := store.add("a", recipes[0]))
    store.path(stored).with_name("index.copy.json").unlink()
    assert store.to_start_with(None) == stored
    store.path(stored).with_name("index.json").write_text("")
    assert store.all() == [stored]

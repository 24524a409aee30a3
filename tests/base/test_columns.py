from waitlens_engine.base.columns import Columns


def test_only_new_rows_are_asked_again():
    asked = []

    def length(row):
        asked.append(row)
        return len(row)

    one, two, three = ["a"], ["b", "b"], ["c", "c", "c"]
    earlier, later = Columns([one, two]), Columns([two, three, one])
    assert earlier.of(length) == [1, 2]
    later.follow(earlier, [1, -1, 0])
    assert later.of(length) == [2, 3, 1]
    assert asked == [one, two, three]
    assert earlier.of(length) == [1, 2]

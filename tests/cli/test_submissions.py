from wattmark.submissions.loading import all_references


def test_json_lists_every_reference(cli):
    listed = {row["name"]: row for row in cli("submissions", "--json").json["submissions"]}
    assert listed.keys() == all_references().keys()
    assert all(row["source"] and row["licence"] for row in listed.values())
    dronet = listed["dronet"]
    assert (dronet["task"], dronet["licence"], dronet["needs"]) == ("navigate", "MIT", ["onnxruntime"])
    assert [(o["name"], o["default"], o["choices"]) for o in dronet["options"]] == [("bits", 32, [16, 32])]


def test_the_list_for_people(cli):
    done = cli("submissions")
    assert done.status == 0
    assert all(text in done.out for text in (*all_references(), "bits=16|32", "BSD-3-Clause", "opencv-contrib"))

from wattmark.datasets.generated.drones import write_drone_scenes


def test_the_command_draws_the_scenes_of_its_seed(cli, tmp_path):
    done = cli("dataset", "scenes", tmp_path / "drawn", "--count", 2, "--seed", 7)
    write_drone_scenes(tmp_path / "expected", 2, 7)
    assert (done.status, done.out) == (0, f"Wrote 2 scenes to {tmp_path / 'drawn'}\n")
    assert (tmp_path / "drawn/1.jpg").read_bytes() == (tmp_path / "expected/1.jpg").read_bytes()

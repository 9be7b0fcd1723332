from pitviper.cores import usable_cores


def test_a_containers_quota_limits_the_cores(tmp_path):
    unlimited = usable_cores(tmp_path / "absent")
    for quota, cores in (
        ("50000 100000\n", 1),
        ("max 100000\n", unlimited),
        ("10000000000 100000\n", unlimited),
    ):
        (tmp_path / "cpu.max").write_text(quota)
        assert usable_cores(tmp_path / "cpu.max") == cores

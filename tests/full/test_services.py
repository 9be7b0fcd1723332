import psycopg


def test_each_test_gets_an_empty_database(postgres, database_url):
    for url in (database_url, postgres.new_database()):
        with psycopg.connect(url) as connection:
            connection.execute("create table marks as select 1")
            assert connection.execute("select * from marks").fetchall() == [(1,)]


def test_the_servers_use_loopback_alone(s3, ray_cluster):
    processes = [p for daemon in (s3.storage, s3.daemon, ray_cluster.daemon) for p in daemon.family()]
    ends = [end for p in processes for c in p.net_connections() for end in (c.laddr, c.raddr) if end]
    assert {end.ip.removeprefix("::ffff:") for end in ends} - {"::1"} == {"127.0.0.1"}

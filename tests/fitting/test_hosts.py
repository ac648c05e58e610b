"""Tests with two CPU devices per process, in one process or two connected over loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dyntopics as dt
from dyntopics._utils import npz
from dyntopics.fitting import checkpoints
from dyntopics.inference.runtime import executor
from tests.fitting import host_process
from tests.streaming.batches import simulate_text_table
from tests.support import simulate_planted_corpus

TIMEOUT_SECONDS = 400


def run_processes(*commands):
    """Return each process's exit status and stderr. A timeout fails the test."""
    options = {"stderr": subprocess.PIPE, "text": True, "cwd": Path(__file__).parents[2]}
    options["env"] = os.environ | {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}  # compiles faster
    processes = [
        subprocess.Popen([sys.executable, "-m", *map(str, x)], **options) for x in commands
    ]
    try:
        return [(x.communicate(timeout=TIMEOUT_SECONDS)[1], x.returncode)[::-1] for x in processes]
    finally:
        for process in processes:
            process.kill()


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def run_on_two_hosts(job, directory):
    port = find_free_port()
    return run_processes(
        *([host_process.__name__, job, directory, port, rank] for rank in range(2))
    )


def read_results(outcomes, job, directory):
    assert not any(status for status, _ in outcomes), outcomes
    return [json.loads((directory / f"{job}-{n}.json").read_text()) for n in range(len(outcomes))]


@pytest.fixture(scope="module")
def two_host_results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hosts")
    return read_results(
        run_on_two_hosts("check_two_hosts", directory), "check_two_hosts", directory
    )


def assert_em_agrees(em_results):
    for actual, expected in zip(em_results, host_process.fit_em(), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-6)


def test_two_devices_agree_with_one(tmp_path):
    [result] = read_results(
        run_processes([host_process.__name__, "check_two_devices", tmp_path]),
        "check_two_devices",
        tmp_path,
    )
    assert_em_agrees(result["em_full_corpus"])
    np.testing.assert_allclose(result["gibbs"][0], host_process.SHARES, atol=0.08)


@pytest.mark.parametrize("result_key", ["em_full_corpus", "em_local_corpus"])
def test_em_on_two_hosts_agrees_with_one_device(two_host_results, result_key):
    for result in two_host_results:
        assert_em_agrees(result[result_key])


def test_sampler_on_two_hosts_preserves_joint_distribution(two_host_results):
    assert two_host_results[0]["failed_statistics"] == []
    (shares, first_documents), (second_shares, second_documents) = (
        result["gibbs"] for result in two_host_results
    )
    np.testing.assert_allclose(shares, host_process.SHARES, atol=0.08)
    assert shares == second_shares
    assert sorted(first_documents + second_documents) == list(range(len(host_process.CORPUS)))


def test_host_failure_raises_and_fit_resumes(two_host_results, tmp_path):
    (status, error), (killed_status, _) = run_on_two_hosts("exit_during_checkpoint", tmp_path)
    assert killed_status == 9
    assert status
    assert "Another process has stopped" in error
    resumed = read_results(run_on_two_hosts("resume_fit", tmp_path), "resume_fit", tmp_path)
    assert [result["gibbs"] for result in resumed] == [
        result["gibbs"] for result in two_host_results
    ]
    assert resumed[0]["steps"] == 60


def test_sigterm_on_one_host_makes_all_write_a_checkpoint_and_exit(tmp_path):
    assert [status for status, _ in run_on_two_hosts("send_sigterm", tmp_path)] == [143, 143]
    for rank in range(2):
        paths = tmp_path.glob(f"checkpoint/*process-{rank}*")
        assert max(npz.read_archive(x, {checkpoints.KIND: 1})[1]["step"] for x in paths) == 10


def test_cli_merges_files_with_different_vocabularies(tmp_path):
    for rank in range(2):
        simulate_text_table(2000 + rank, topics=(rank, 2)).to_csv(tmp_path / f"part-{rank}.csv")
    flags = (
        f"--model plsa --topics 3 --coordinator 127.0.0.1:{find_free_port()} --processes 2".split()
    )
    command = [
        "dyntopics",
        "fit",
        tmp_path / "part-{process}.csv",
        "--out",
        tmp_path / "out",
        *flags,
    ]
    outcomes = run_processes(*([*command, "--process", rank] for rank in range(2)))
    assert not any(status for status, _ in outcomes), outcomes
    first, second = (dt.load(tmp_path / name) for name in ("out", "out/process-1"))
    pd.testing.assert_frame_equal(first.topics(), second.topics())
    assert first.topic_words().shape == (3, 36)
    assert list(first.calendar()["documents"]) == [40, 40]
    assert set(second.documents()["period"]) == {2001}


def test_draws_are_independent_of_core_count(monkeypatch):
    corpus = simulate_planted_corpus(host_process.SHARES, documents_per_period=400)[0]
    mixtures = []
    for cores in (1, 3):
        monkeypatch.setattr(executor, "count_cores", lambda cores=cores: cores)
        fit = dt.fit(
            dt.LDA(3), corpus, dt.MCMC(chains=1, warmup=5, draws=5, rough_sweeps=5), device="cpu"
        )
        mixtures.append(fit.estimates.mixtures)
    np.testing.assert_array_equal(mixtures[0], mixtures[1])


def test_missing_device_error_names_the_device():
    with pytest.raises(ValueError, match=r"device is 'cpu:7', but JAX has only \w+:0"):
        dt.fit(dt.PLSA(), host_process.CORPUS, device="cpu:7")

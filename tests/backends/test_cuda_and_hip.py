"""The cuda and hip host code, against test drivers that are built on the vendors' headers and enforce their rules."""

import functools
import os
import shutil
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import anyrast
from anyrast import backends
from backends import drivers, scenes, toolchains
from backends.pretend_cards import POINTER, Cards

NO_CARD = -1


@pytest.fixture(scope="module")
def build_driver(tmp_path_factory):
    return functools.cache(lambda vendor: drivers.build(vendor, tmp_path_factory.mktemp(vendor)))


def run_body(name, *driver):
    globals()[name].body(Cards(*driver))


def on_test_driver(*vendors, empty_cache=False, **settings):
    """Runs the test's body in a new process, with a test driver in the place of each vendor's own."""

    def decorate(body):
        @pytest.mark.parametrize("vendor", vendors)
        def test(vendor, build_driver, tmp_path):
            library = build_driver(vendor)
            environment = settings | {"TEST_DRIVER_PROGRAMS": library.parent, "TEST_DRIVER_LOG": tmp_path / "log"}
            environment["ANYRAST_CACHE_DIR"] = tmp_path / "cache"
            if not empty_cache:
                shutil.copytree(library.parent / "cache", tmp_path / "cache")
            driver = (vendor, str(library), toolchains.compilers_of(vendor))
            toolchains.in_new_process(run_body, body.__name__, *driver, **environment)

        test.body = body
        return test

    return decorate


def assert_falls_back(cards, message):
    """Under auto there is one warning and the CPU serves. Asked for by name, the back end raises, every time."""
    with pytest.warns(RuntimeWarning, match=message) as caught:
        assert not backends.drives("auto", cards.vendor, 0)
    assert len(caught) == 1
    scenes.assert_draws("auto")
    for ask in (lambda: backends.drives(cards.vendor, cards.vendor, 0), lambda: scenes.draw(cards.vendor)):
        with pytest.raises(anyrast.BackendError, match=message):
            ask()
    assert not backends.devices(cards.vendor)[0].usable


def every_entry():
    entries = Path(os.environ["TEST_DRIVER_PROGRAMS"]).glob("*.entries")
    return {name for path in entries for name in path.read_text().split()[::2]}


def launches(work):
    return [entry.what.split()[1] for entry in work if entry.what.startswith("launch ")]


@on_test_driver("cuda", "hip")
def test_every_kernel_runs_on_the_callers_stream_and_nothing_waits(cards):
    assert backends.drives("auto", cards.vendor, 1)
    cards.history()
    launched = set()
    for repeatable in (False, True):
        stream = cards.keep_arrays_on(1, repeatable=repeatable)
        # The first round has the checks too.
        for _ in range(2):
            scenes.assert_all_match_the_cpu(None)
            calls, work = cards.history()
        assert {(entry.card, entry.stream) for entry in work} == {(1, stream)}
        assert {entry.what.split()[0] for entry in work} == {"fill", "launch"}
        assert not {"cuMemAlloc_v2", "hipMalloc"} & set(calls)
        launched |= set(launches(work))
    # Circles are drawn from host arrays alone.
    scenes.assert_draws_a_circle(scenes.circle_renderer(cards.vendor))
    launched |= set(launches(cards.history()[1]))
    assert launched == every_entry(), launched ^ every_entry()


@on_test_driver("cuda", "hip")
def test_host_arrays_use_a_stream_of_their_own_and_reuse_their_buffers(cards):
    scenes.assert_draws(cards.vendor)
    first_calls, work = cards.history()
    (stream,) = {entry.stream for entry in work}
    assert stream != 0
    scenes.assert_draws(cards.vendor)
    allocate = {"cuda": "cuMemAlloc_v2", "hip": "hipMalloc"}[cards.vendor]
    assert allocate in first_calls
    assert allocate not in cards.history()[0]


@on_test_driver("cuda", "hip")
def test_a_warm_launch_asks_the_driver_for_nothing_but_the_context(cards):
    cards.keep_arrays_on(0, stream=0)
    scenes.assert_draws()
    cards.history()
    scenes.assert_draws()
    calls, work = cards.history()
    assert {entry.stream for entry in work} == {0}
    assert calls[::2] == [{"cuda": "cuCtxGetCurrent", "hip": "hipGetDevice"}[cards.vendor]] * len(work)
    assert len(calls) == 2 * len(work)


@on_test_driver("cuda", "hip")
def test_each_thread_keeps_its_current_card(cards):
    def card_after_a_call(current):
        cards.driver.test_set_current_card(current)
        scenes.assert_draws()
        return cards.driver.test_current_card()

    # A thread that has not chosen counts as being on card 0, and must not end up on another.
    for card, unchosen in [(0, 0), (1, NO_CARD if cards.vendor == "cuda" else 0)]:
        cards.keep_arrays_on(card)
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(card_after_a_call, [NO_CARD, 0, 1])) == [unchosen, 0, 1]


def capture_the_first_calls(cards):
    """Returns the driver's functions that they called."""
    stream = cards.keep_arrays_on(0)
    cards.driver.test_capture(POINTER(stream))
    list(scenes.every_operation(None))
    calls, work = cards.history()
    list(scenes.every_operation(None))
    assert [entry for entry in work if entry.stream == stream] == cards.history()[1]
    assert set(launches(entry for entry in work if entry.stream != stream)) >= set(launches(work))
    return calls


@on_test_driver("cuda", "hip")
def test_the_first_calls_may_come_during_a_graph_capture(cards):
    assert "hipEventQuery" not in capture_the_first_calls(cards)


@on_test_driver("hip", TEST_DRIVER_FAULT="rocm_6_0")
def test_rocm_6_0_is_polled_during_a_graph_capture(cards):
    calls = capture_the_first_calls(cards)
    assert calls.count("hipEventCreate") == calls.count("hipEventDestroy") == calls.count("hipStreamSynchronize") > 0


@pytest.mark.slow
@on_test_driver("cuda")
def test_no_kernel_runs_unchecked(cards):
    """Whichever kernel the driver loses, the call that needs it is refused, and no result is wrong."""

    def use_every_kernel():
        with pytest.raises(anyrast.BackendError, match="gives wrong answers"):
            for repeatable in (False, True):
                cards.keep_arrays_on(0, stream=0, repeatable=repeatable, renewed=False)
                scenes.assert_all_match_the_cpu(None)
            scenes.assert_draws_a_circle(scenes.circle_renderer("cuda"))

    for name in sorted(every_entry()):
        # A card of another name shares no verdict.
        os.environ["TEST_DRIVER_NAME"] = os.environ["TEST_DRIVER_FAULT"] = f"drops {name}"
        # The next kernel may index or divide by what was never written, which crashes the test driver.
        toolchains.in_forked_child(use_every_kernel, endings=(0, -signal.SIGSEGV, -signal.SIGFPE))
        assert cards.history()[1][-1].stream != 0, f"the loss of {name} was not found by a check"


@on_test_driver("cuda", TEST_DRIVER_FAULT="drops interpolate")
def test_a_card_that_fails_a_later_check_hands_that_call_to_the_cpu(cards):
    cards.keep_arrays_on(0)
    scenes.assert_draws()
    arguments = scenes.POS, anyrast.rasterize(scenes.POS, scenes.TRI, scenes.SIZE, backend="cpu"), scenes.TRI
    with pytest.warns(RuntimeWarning, match=r"wrong answers.*the interpolated value\["):
        found = anyrast.interpolate(*arguments)
    np.testing.assert_array_equal(found, anyrast.interpolate(*arguments, backend="cpu"))
    assert not backends.devices("cuda")[0].usable


@on_test_driver("cuda")
def test_a_pass_is_kept_with_the_binary_for_that_card_alone(cards):
    def is_checked_on(card):
        toolchains.in_forked_child(lambda: backends.drives("cuda", "cuda", card))
        return bool(launches(cards.history()[1]))

    assert [is_checked_on(card) for card in (0, 0, 1, 1, 0)] == [True, False, True, False, False]
    for entry in backends.cache_folder().iterdir():
        entry.write_bytes(entry.read_bytes()[:-1])
    assert [is_checked_on(card) for card in (0, 0)] == [True, False]


@on_test_driver("cuda")
def test_anyrast_device_picks_a_card_by_number_or_name(cards):
    for wanted, name in [("", "3060"), (" 1 ", "4090 Ti"), ("0", "3060"), ("4090", "4090 Ti"), ("TI", "4090 Ti")]:
        os.environ["ANYRAST_DEVICE"] = wanted
        assert backends.describe("cuda") == f"cuda (Test {name})"
    for wanted in ("3", "-1", "Radeon"):
        os.environ["ANYRAST_DEVICE"] = wanted
        with pytest.raises(anyrast.BackendError, match=r"ANYRAST_DEVICE.* 0 \(Test 3060\), 1 \(Test 4090 Ti\)"):
            scenes.draw("cuda")
    with pytest.raises(anyrast.BackendError, match="there is no cuda:2"):
        backends.drives("cuda", "cuda", 2)
    cards.keep_arrays_on(0, renewed=False)
    scenes.assert_draws()
    os.environ["ANYRAST_BACKEND"] = "cpu"
    with pytest.raises(anyrast.BackendError, match="cpu back end cannot reach arrays on cuda:0"):
        scenes.draw()


@on_test_driver("cuda", "hip", TEST_DRIVER_FAULT="no_card")
def test_a_driver_without_a_card(cards):
    assert_falls_back(cards, "Init failed with error 100: no .*-capable device is detected.*install")


@on_test_driver("cuda", "hip")
def test_a_missing_compiler(cards):
    cards.compilers = ["/missing/compiler.so"]
    assert_falls_back(cards, r"/missing/compiler.so.*(pip install nvidia-cuda-nvrtc|ROCm build of PyTorch)")


@on_test_driver("cuda", TEST_DRIVER_FAULT="old_driver")
def test_a_driver_older_than_nvrtc(cards):
    assert_falls_back(cards, "too new for a driver of CUDA 10")


@on_test_driver("hip", empty_cache=True, HIPRTC_COMPILE_OPTIONS_APPEND="-Datomic_claim=123")
def test_a_failed_compile_shows_the_log_and_is_not_cached(cards):
    assert_falls_back(cards, r"(?s)kernels.h did not compile with .*gfx1100.*error: ")
    assert not backends.cache_folder().exists()


@on_test_driver("cuda", TEST_DRIVER_FAULT="wrong_answers")
def test_a_card_that_draws_wrong_triangles(cards):
    assert_falls_back(cards, r"Test 3060.*wrong answers.*triangle\[\d+\] is 0 instead of.*Update its driver")


@on_test_driver("cuda")
def test_a_card_whose_gradients_are_one_percent_off(cards):
    fragments = anyrast.rasterize(scenes.POS, scenes.TRI, scenes.SIZE, backend="cuda")
    os.environ["TEST_DRIVER_FAULT"] = "wrong_floats"
    with pytest.raises(anyrast.BackendError, match=r"wrong answers.*the gradient of pos\[\d+\]"):
        anyrast.rasterize_backward(scenes.POS, scenes.TRI, fragments, depth=fragments.depth, backend="cuda")


@on_test_driver("cuda", TEST_DRIVER_FAULT="one_bit_off")
def test_a_card_whose_depths_are_one_bit_off(cards):
    assert_falls_back(cards, r"wrong answers.*depth\[\d+\]")


@on_test_driver("cuda", TEST_DRIVER_NAME="AMD Radeon RX 7900 XTX [ZLUDA]")
def test_zluda_goes_through_the_host(cards):
    assert_falls_back(cards, "ZLUDA.*ANYRAST_BACKEND=opencl")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert not backends.drives("cpu", "cuda", 0)
    assert cards.history()[1] == []


@on_test_driver("cuda", TEST_DRIVER_FAULT="refuses_once")
def test_a_cached_binary_that_the_driver_refuses_is_compiled_again(cards):
    scenes.assert_draws("cuda")
    assert cards.history()[0].count("cuModuleLoadData") == 2


@on_test_driver("cuda", "hip", TEST_DRIVER_FAULT="little_memory")
def test_a_full_card_gives_an_error_and_stays_usable(cards):
    with pytest.raises(anyrast.BackendError, match=r"of \d+ bytes failed with error 2: out of memory"):
        scenes.draw(cards.vendor, (512, 512))
    # Each fits only once the other's idle buffers are given up.
    scenes.assert_draws(cards.vendor, (360, 360))
    scenes.assert_draws(cards.vendor, (360, 361))


@on_test_driver("cuda", "hip")
def test_a_forked_child_never_calls_the_driver(cards):
    scenes.assert_forked_child_is_refused(cards.vendor)
    toolchains.in_forked_child(lambda: assert_falls_back(cards, "forked"))


def start_amds_own_runtime():
    (device,) = backends.devices("hip")
    assert "hipInit failed" in device.problem


@pytest.mark.skipif(Path("/dev/kfd").exists(), reason="this machine has an AMD card")
def test_amds_own_runtime_has_every_function_that_is_used():
    toolchains.hiprtc()
    # conda-forge's build needs its own C++ library, which is newer than the system's.
    toolchains.in_new_process(start_amds_own_runtime, ROCM_PATH=toolchains.HIP, LD_LIBRARY_PATH=toolchains.HIP / "lib")

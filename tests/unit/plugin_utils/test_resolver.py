import re
from dataclasses import replace

import pytest
from ansible_collections.gpufleet.stack.plugins.module_utils.problems import RefusalError
from ansible_collections.gpufleet.stack.plugins.module_utils.versions import agree, series
from ansible_collections.gpufleet.stack.plugins.plugin_utils.catalogue import GPUS, TENSORFLOW, known_versions
from ansible_collections.gpufleet.stack.plugins.plugin_utils.host import Host
from ansible_collections.gpufleet.stack.plugins.plugin_utils.requests import host_request, hostless_request
from ansible_collections.gpufleet.stack.plugins.plugin_utils.resolver import resolve
from ansible_collections.gpufleet.stack.plugins.plugin_utils.settings import ROLES, read_settings
from ansible_collections.gpufleet.stack.plugins.plugin_utils.stack import PARTS
from hypothesis import given, settings
from hypothesis import strategies as st
from probes import PYTHONS, bare


def versions(capabilities=(), platform="linux", **pins):
    return resolve(hostless_request(pins, platform, list(capabilities))).versions()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, "580 12.5 9.3.0.75 2.21.0 3.13"),
        ({"tensorflow": "2.13"}, "580 11.8 8.6.0.163 2.13.1 3.11"),
        ({"tensorflow": "1.5"}, "580 9.0 7.0 1.5.1 3.6"),
        ({"tensorflow": "2.0"}, "580 10.0 7.5.1.10 2.0.4 3.7"),
        ({"tensorflow": "2.6", "python": "3.6"}, "580 11.2 8.1.1.33 2.6.2 3.6"),
        ({"cuda": "11.0"}, "580 11.0 8.0.5.39 2.4.4 3.8"),
        ({"driver": "470"}, "470 11.8 8.7.0.84 2.14.1 3.11"),
        ({"driver": "535.54.03", "tensorflow": "2.19"}, "535.54.03 12.5 9.3.0.75 2.19.1 3.12"),
        ({"platform": "windows"}, "580 11.2 8.1.1.33 2.10.1 3.10"),
        ({"capabilities": ["5.2"]}, "580 12.3 8.9.7.29 2.16.2 3.12"),
        ({"capabilities": ["7.0", "10.0"]}, None),
        ({"capabilities": ["12.0"]}, "580 12.8 9.10.2.21 2.22.1 3.14"),
        ({"capabilities": ["7.5"], "cuda": "9.0"}, "580 9.0 7.2.1.38 1.12.3 3.6"),
    ],
)
def test_stacks(arguments, expected):
    if expected:
        assert " ".join(versions(**arguments).values()) == expected
    else:
        with pytest.raises(RefusalError, match="kernel modules"):
            versions(**arguments)


@pytest.mark.parametrize("release", TENSORFLOW.values(), ids=TENSORFLOW)
def test_one_tensorflow_pin_gives_its_tested_cuda(release):
    assert versions(tensorflow=release.version)["cuda"] == release.cuda


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"tensorflow": "2.4", "cuda": "11.2"}, "needs CUDA 11.0, not 11.2"),
        ({"tensorflow": "2.13", "cudnn": "8.1"}, "needs cuDNN 8.6"),
        ({"tensorflow": "1.7", "cudnn": "7.3"}, "needs cuDNN 7.0, not"),
        ({"cuda": "12.5", "driver": "515"}, "needs driver 525.60.13"),
        ({"cudnn": "9.11", "capabilities": ["7.0"]}, "Volta .* needs cuDNN 9.10 or earlier"),
        ({"tensorflow": "2.20", "capabilities": ["12.0"]}, "needs TensorFlow 2.22"),
        ({"tensorflow": "2.11", "platform": "windows"}, "native Windows"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(RefusalError, match=words):
        versions(**arguments)


def test_all_conflicts_come_at_once():
    with pytest.raises(RefusalError) as refusal:
        versions(tensorflow="2.19", cudnn="8.9", python="3.8", driver="515")
    assert [problem.message.split()[3] for problem in refusal.value.problems] == ["cudnn", "python", "driver"]


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.fixed_dictionaries(
        {}, optional={part: st.sampled_from(sorted(set(map(series, known_versions(part))))) for part in PARTS}
    ),
    st.lists(st.sampled_from(list(GPUS)[4:]), max_size=1),
)
def test_pins_are_kept_results_are_stable_and_fixes_work(pins, capabilities):
    try:
        result = versions(capabilities, **pins)
    except RefusalError as refusal:
        problems = refusal.problems
    else:
        assert all(agree(result[part], pin) for part, pin in pins.items())
        assert versions(capabilities, **result) == result
        return
    for problem in problems:
        culprits = {part: pin for part, pin in pins.items() if f'{part} "{pin}"' in problem.message}
        for part, version in re.findall(r'(\w+): "([\d.]+)"', problem.fix):
            assert agree(versions(capabilities, **{**culprits, part: version})[part], version)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.sampled_from(list(PYTHONS)),
    st.sampled_from(["P100", "T4", "H100", "B200"]),
    st.fixed_dictionaries(
        {},
        optional={
            "nvidia_driver_version": st.sampled_from(["535", "580", "620"]),
            "cuda_version": st.sampled_from(["11.2", "11.8", "12.4", "12.5", "12.8", "13.3"]),
            "cudnn_version": st.sampled_from(["8.9", "9.3", "9.10"]),
            "tensorflow_version": st.sampled_from(["2.10", "2.13", "2.16", "2.19", "2.22"]),
            "tensorflow_cuda": st.sampled_from(["system", "wheels", "conda"]),
        },
    ),
)
def test_a_host_that_got_its_stack_wants_no_other(release, gpu, variables):
    request = host_request(Host(bare(release, [gpu]), read_settings(variables)), ROLES)
    try:
        stack = resolve(request)
    except RefusalError:
        return
    provisioned = replace(
        request,
        drivers=(replace(stack.driver, installed=True), *request.drivers),
        toolkits=(replace(stack.toolkit, installed=True), *request.toolkits),
        installed_cudnns=(stack.cudnn,) if stack.cudnn else (),
        environment=stack.environment,
    )
    again = resolve(provisioned)
    assert (again.driver.installed, again.toolkit.installed) == (True, True)
    assert (again.cudnn, again.environment) == (stack.cudnn, stack.environment)

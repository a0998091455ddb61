# An uninstrumented Python cannot load a sanitized library, so these are `heavy`, and the shim has a test of its own.
gradwatch_python_test(pytorch_verdicts LABELS heavy FILES test_cases.py test_faults.py test_scenarios.py)
gradwatch_python_test(pytorch_jobs LABELS heavy FILES test_healthy.py test_launchers.py test_recording.py test_session.py)
gradwatch_python_test(pytorch_api LABELS heavy FILES api)
gradwatch_python_test(pytorch_ranks LABELS heavy FILES ranks)
gradwatch_python_test(pytorch_manual LABELS heavy FILES test_manual.py)
gradwatch_python_test(pytorch_wheel LABELS heavy FILES test_wheel.py)


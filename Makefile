PYTHON ?= $(if $(filter Windows_NT,$(OS)),py -3,python3)
TASK = @$(PYTHON) -m scripts.tasks $@

.PHONY: help run test test-ui test-gpu test-versions check build install blender bench media

help:
	@echo "make run            Open a demo with picking started, or pick headless"
	@echo "make test           Run the headless tests (ARGS go to pytest)"
	@echo "make test-ui        Drive the installed zip in a real window (ARGS filter by name)"
	@echo "make test-gpu       Run the tests of free rays through the compute shader"
	@echo "make test-versions  Run the headless tests on bpy 4.2, 4.5 and 5.2"
	@echo "make check          Run ruff and mypy"
	@echo "make build          Write dist/raypick-VERSION.zip"
	@echo "make install        Install and enable the add-on in your Blender"
	@echo "make blender        Set up a Blender outside the checkout (Debian-like Linux)"
	@echo "make bench          Measure speed (MODEL=file.obj to use your own mesh)"
	@echo "make media          Record the animation and screenshots of the docs"

run check build install blender media:
	$(TASK)

test test-ui test-versions:
	$(TASK) $(ARGS)

test-gpu:
	@$(PYTHON) -m scripts.test_gpu

bench:
	$(TASK) $(if $(MODEL),--model "$(abspath $(MODEL))") $(ARGS)

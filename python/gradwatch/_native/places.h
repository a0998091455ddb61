// Where in the job an op was called from.
//
// A *path* is the whole stack of Python and TorchScript calls, and is known only by its hash. The first time that a
// path is met, Python looks at the live stack and numbers its *place*: the user's line, and the forward around it.
// From then on a path costs one walk and one lookup.
#pragma once

#include "state.h"

#include <frameobject.h>
#include <torch/csrc/jit/frontend/source_range.h>
#include <torch/csrc/jit/runtime/interpreter.h>

// Where their layout is known, the interpreter's own frames are read. That needs no GIL, since a thread's frames stand
// still while it is in an op, and it spares making an object of each.
#if PY_VERSION_HEX >= 0x030B0000 && PY_VERSION_HEX < 0x030D0000 && __has_include(<internal/pycore_frame.h>)
#define GW_READS_FRAMES
#define Py_BUILD_CORE
#include <internal/pycore_frame.h>
#undef Py_BUILD_CORE
#endif

namespace gradwatch {

using Place = int; // 0 is nowhere

// Stands in for ops on a device's backward thread, which has no Python stack.
inline std::atomic<Place> place_of_backward{0};

inline auto &places_of_paths = immortal<ska::flat_hash_map<uint64_t, Place>>();

inline uint64_t mixed(uint64_t hash, const void *code, uint64_t position) {
    hash = (hash ^ reinterpret_cast<uintptr_t>(code) ^ position << 44) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 31;
}

// 0 for an empty stack.
inline uint64_t hash_python_stack(PyThreadState *thread) {
    uint64_t hash = 0;
#ifdef GW_READS_FRAMES
    for (const auto *frame = thread->cframe->current_frame; frame != nullptr; frame = frame->previous) {
        hash = mixed(hash, frame->prev_instr, 0);
    }
#else
    Gil gil;
    for (PyFrameObject *frame = PyThreadState_GetFrame(thread); frame != nullptr;) {
        PyCodeObject *code = PyFrame_GetCode(frame);
#if PY_VERSION_HEX >= 0x030B0000
        hash = mixed(hash, code, PyFrame_GetLasti(frame));
#else
        hash = mixed(hash, code, frame->f_lasti);
#endif
        Py_DECREF(code);
        PyFrameObject *caller = PyFrame_GetBack(frame);
        Py_DECREF(frame);
        frame = caller;
    }
#endif
    return hash;
}

C10_NOINLINE inline Place number_new_path(uint64_t hash, const std::vector<torch::jit::StackEntry> &script,
                                          bool saves) {
    constexpr size_t most_paths = 1 << 16;
    Gil gil;
    py::error_scope pending_error;
    py::list script_lines;
    for (const auto &entry : script) {
        if (const auto where = entry.range.file_line_col()) {
            script_lines.append(py::make_tuple(std::get<0>(*where), std::get<1>(*where)));
        }
    }
    const auto place = python.attr("new_path")(script_lines, saves).cast<Place>();
    Lock lock;
    if (places_of_paths.size() >= most_paths) {
        places_of_paths.clear();
    }
    return places_of_paths[hash] = place;
}

// Call it without the lock, since it may run Python. `saves` says that an op is saving a tensor here.
GW_HOT inline Place current_place(bool saves = false) {
    PyThreadState *thread = Py_IsInitialized() ? PyGILState_GetThisThreadState() : nullptr;
    if (thread == nullptr) {
        return 0;
    }
    const auto script = torch::jit::currentCallstack();
    uint64_t hash = hash_python_stack(thread);
    if (hash == 0) {
        return place_of_backward;
    }
    for (const auto &entry : script) {
        hash = mixed(hash, entry.range.source().get(), entry.range.start());
    }
    hash += saves;
    {
        Lock lock;
        if (const auto known = places_of_paths.find(hash); known != places_of_paths.end()) {
            return known->second;
        }
    }
    return number_new_path(hash, script, saves);
}

// Needs the GIL. Python's own `sites.here()` gives the same, but makes an object of each frame that it looks at.
inline auto &sites_of_places = immortal<ska::flat_hash_map<Place, py::object>>();
inline py::object current_site() {
    const Place place = current_place();
    const auto known = sites_of_places.find(place);
    return known != sites_of_places.end() ? known->second
                                          : sites_of_places[place] = py::object(python.attr("site")(place));
}

} // namespace gradwatch

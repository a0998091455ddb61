// What all parts of the write log share: its switches, its lock, and the functions of Python that it calls.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/python_variable.h>

#include <atomic>
#include <mutex>

namespace gradwatch {

namespace py = pybind11;
using at::Tensor;

// Graphs outlive the interpreter, and their destructors come here, so nothing global is ever destroyed.
template <class T> T &immortal() {
    return *new T();
}

struct Switches {
    std::atomic<bool> is_on{false};
    std::atomic<bool> is_audited{false};
    std::atomic<bool> protects{false};
    std::atomic<int> backwards{0}; // in progress
    std::atomic<int64_t> step{0};
};
inline Switches switches;

// The numbers of the causes that the log tells apart by itself. Python has them from the rules.
struct Causes {
    int inplace_op, untracked_write, running_stats_update, ddp_buffer_broadcast;
};
inline Causes causes;

// An object with the methods of `Callbacks` in _saves/native_log.py, none of which raises. Needs the GIL.
inline py::object &python = immortal<py::object>();

inline bool has_python_thread() {
    return Py_IsInitialized() && PyGILState_GetThisThreadState() != nullptr;
}

struct Gil {
    Gil() : state(PyGILState_Ensure()) {
    }
    ~Gil() {
        PyGILState_Release(state);
    }
    PyGILState_STATE state;
};

inline Tensor tensor_of(py::handle object) {
    if (!THPVariable_Check(object.ptr())) {
        throw py::type_error("expected a tensor");
    }
    return THPVariable_Unpack(object.ptr());
}

inline py::object object_of(const Tensor &tensor) {
    return py::reinterpret_steal<py::object>(THPVariable_Wrap(tensor));
}

// Guards every table. Merely copying a tensor's handle may take the GIL, so a thread never waits here while it has it.
class Lock {
  public:
    Lock() {
        if (mutex->try_lock()) {
            return;
        }
        if (has_python_thread() && PyGILState_Check()) {
            py::gil_scoped_release released;
            mutex->lock();
        } else {
            mutex->lock();
        }
    }
    ~Lock() {
        mutex->unlock();
    }
    Lock(const Lock &) = delete;

    // The thread that held the old one may not exist in the child.
    static void renew_after_fork() {
        mutex = new std::recursive_mutex();
    }

  private:
    static inline std::recursive_mutex *mutex = new std::recursive_mutex();
};

// A step makes and frees hundreds of our objects in the midst of PyTorch's own, which is slow in malloc. So each
// thread keeps those that it frees, up to a bound.
template <class T> struct Recycling {
    using value_type = T;

    Recycling() = default;
    template <class Other> Recycling(const Recycling<Other> &) {
    }
    template <class Other> bool operator==(const Recycling<Other> &) const {
        return true;
    }
    template <class Other> bool operator!=(const Recycling<Other> &) const {
        return false;
    }

    static T *allocate(size_t count) {
        Spares &kept = spares;
        if (count != 1 || kept.first == nullptr) {
            return static_cast<T *>(::operator new(count * sizeof(T)));
        }
        kept.count--;
        return static_cast<T *>(std::exchange(kept.first, *static_cast<void **>(kept.first)));
    }
    static void deallocate(T *block, size_t count) {
        Spares &kept = spares;
        if (count != 1 || kept.count >= Spares::most) {
            ::operator delete(block);
            return;
        }
        kept.count++;
        *reinterpret_cast<void **>(block) = std::exchange(kept.first, block);
    }

  private:
    struct Spares {
        static constexpr int most = 1024;
        void *first = nullptr;
        int count = 0;

        ~Spares() {
            while (first != nullptr) {
                ::operator delete(std::exchange(first, *static_cast<void **>(first)));
            }
            count = most; // a graph may still be freed on this thread
        }
    };
    static inline thread_local Spares spares;
};

// Above 0 inside an op that was already logged, and inside the log's own ops.
inline thread_local int nesting = 0;

struct Nested {
    Nested() {
        nesting++;
    }
    ~Nested() {
        nesting--;
    }
};

// Around the log's own ops, which neither autograd, nor autocast, nor the job's modes and profilers should see.
struct Unobserved {
    Nested nested;
    c10::InferenceMode ordinary_tensors{false};
    c10::impl::ExcludeDispatchKeyGuard only_kernels{c10::autograd_dispatch_keyset_with_ADInplaceOrView |
                                                    c10::autocast_dispatch_keyset | c10::python_ks};
    at::DisableRecordFunctionGuard no_profiler;
};

// Sets a variable until the end of the block.
template <class T> class Setting {
  public:
    Setting(T &variable, T value) : variable_(variable), before_(std::exchange(variable, std::move(value))) {
    }
    ~Setting() {
        variable_ = std::move(before_);
    }

  private:
    T &variable_;
    T before_;
};

} // namespace gradwatch

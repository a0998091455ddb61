// What all parts of the write log share: its switches, its lock, and the functions of Python that it calls.
//
// Between two calls of ours, PyTorch's own work pushes our data out of the caches. So what the log costs is mostly the
// cache lines and pages that it touches. That is why its tables are flat, and its objects lie side by side in pools.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/flat_hash_map.h>
#include <torch/csrc/autograd/python_variable.h>

#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <mutex>

// What each save or write runs is compiled into one piece, next to the other such pieces. C10_NOINLINE keeps the rest
// out.
#define GW_HOT [[gnu::hot, gnu::flatten, gnu::noinline]]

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

C10_NOINLINE inline void call_python(const char *method) {
    if (has_python_thread()) {
        Gil gil;
        python.attr(method)();
    }
}

inline Tensor tensor_of(py::handle object) {
    if (!THPVariable_Check(object.ptr())) {
        throw py::type_error("expected a tensor");
    }
    return THPVariable_Unpack(object.ptr());
}

inline py::object object_of(const Tensor &tensor) {
    return py::reinterpret_steal<py::object>(THPVariable_Wrap(tensor));
}

// Guards every table, and may be taken again by its holder. A step takes it a thousand times, nearly always alone, so
// that case is one counter. Only a thread that finds others counted waits, at a semaphore.
class Lock {
  public:
    Lock() {
        const pthread_t self = pthread_self();
        is_outermost_ = holder.load(std::memory_order_relaxed) != self;
        if (is_outermost_) {
            if (claims.fetch_add(1, std::memory_order_acquire) > 0) {
                await_turn();
            }
            holder.store(self, std::memory_order_relaxed);
        }
    }
    ~Lock() {
        if (is_outermost_) {
            holder.store({}, std::memory_order_relaxed);
            if (claims.fetch_sub(1, std::memory_order_release) > 1) {
                sem_post(&turns);
            }
        }
    }
    Lock(const Lock &) = delete;

    // Also in a forked child, where no thread is left but this one.
    static void reset() {
        const bool is_ours = holder == pthread_self();
        holder = is_ours ? pthread_self() : pthread_t();
        claims = is_ours;
        sem_init(&turns, 0, 0);
    }

  private:
    // Merely copying a tensor's handle may take the GIL, so a thread never waits here while it has that.
    C10_NOINLINE static void await_turn() {
        PyThreadState *released = has_python_thread() && PyGILState_Check() ? PyEval_SaveThread() : nullptr;
        while (sem_wait(&turns) != 0) { // a signal came
        }
        if (released != nullptr) {
            PyEval_RestoreThread(released);
        }
    }

    static inline std::atomic<pthread_t> holder{};
    static inline std::atomic<int> claims{0};
    static inline sem_t turns;
    bool is_outermost_;
};

// An allocator for the objects that each step makes and frees by the hundred. What does not fit goes to the heap.
template <class T> struct Pool {
    using value_type = T;

    Pool() = default;
    template <class Other> Pool(const Pool<Other> & /*other*/) {
    }

    static T *allocate(size_t count) {
        Lock lock;
        if (count != 1 || (first_free == nullptr && used == capacity)) {
            return std::allocator<T>().allocate(count);
        }
        Block *block = first_free != nullptr ? std::exchange(first_free, first_free->next_free) : &blocks[used++];
        prefetch(first_free);
        return reinterpret_cast<T *>(block);
    }
    static void deallocate(T *object, size_t count) {
        auto *block = reinterpret_cast<Block *>(object);
        if (std::less<>()(block, blocks) || !std::less<>()(block, blocks + capacity)) {
            std::allocator<T>().deallocate(object, count);
            return;
        }
        prefetch(block - (block != blocks)); // backward goes through them in reverse
        Lock lock;
        block->next_free = std::exchange(first_free, block);
    }

  private:
#ifdef __SANITIZE_ADDRESS__
    static constexpr size_t capacity = 1; // so that the sanitizer sees the objects
#else
    static constexpr size_t capacity = 1 << 14;
#endif
    union Block {
        Block *next_free;
        alignas(T) char bytes[sizeof(T)];
    };

    static void prefetch(const Block *block) {
        for (size_t offset = 0; block != nullptr && offset < sizeof(Block); offset += 64) {
            __builtin_prefetch(block->bytes + offset, 1);
        }
    }

    alignas(64) static inline Block blocks[capacity];
    static inline Block *first_free = nullptr;
    static inline size_t used = 0;
};

// Gives a class its own pool.
template <class T> struct Pooled {
    static void *operator new(size_t /*size*/) {
        return Pool<T>::allocate(1);
    }
    static void operator delete(void *object) {
        Pool<T>::deallocate(static_cast<T *>(object), 1);
    }

  private:
    friend T;
    Pooled() = default;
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

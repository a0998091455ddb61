// The ways to a tensor's memory that pass no dispatcher: `tensor.data = other`, `numpy()` and `data_ptr()`.
//
// They are observed by swapping the C function behind PyTorch's own descriptor. A Python wrapper would change what
// `torch.Tensor.data` is, and torch.compile and tensor subclasses go by that.
#pragma once

#include "writes.h"

#include <functional>

namespace gradwatch {

inline auto &undo_swaps = immortal<std::vector<std::function<void()>>>();

// Points `definition` at a copy of itself, to be changed by the caller.
template <class Definition> Definition &swap_definition(Definition *&definition) {
    undo_swaps.emplace_back([&definition, original = definition] { definition = original; });
    return *(definition = new Definition(*definition));
}

inline PyGetSetDef &swap_attribute(py::handle type, const char *name) {
    const py::object descriptor = type.attr(name);
    TORCH_CHECK(Py_TYPE(descriptor.ptr()) == &PyGetSetDescr_Type, name, " is no built-in attribute");
    return swap_definition(reinterpret_cast<PyGetSetDescrObject *>(descriptor.ptr())->d_getset);
}

inline PyMethodDef &swap_method(py::handle type, const char *name, int flags) {
    const py::object descriptor = type.attr(name);
    TORCH_CHECK(Py_TYPE(descriptor.ptr()) == &PyMethodDescr_Type, name, " is no built-in method");
    PyMethodDef *&definition = reinterpret_cast<PyMethodDescrObject *>(descriptor.ptr())->d_method;
    TORCH_CHECK(definition->ml_flags == flags, name, " takes its arguments in an unknown way");
    return swap_definition(definition);
}

// Data of the same shape is a write. Any other is how sharding and offloading put a parameter away for a while.
inline void before_data_assignment(const Tensor &tensor, const Tensor &data) {
    if (!is_plain(tensor) || !is_plain(data) || storage_of(tensor) == storage_of(data)) {
        return;
    }
    const bool is_write = tensor.sizes() == data.sizes() && tensor.device() == data.device();
    if (is_write) {
        Writing(OpKind::ordinary).to(tensor, tensor.unsafeGetTensorImpl());
    }
    Lock lock;
    Memory *memory = memories.find(storage_of(tensor));
    if (memory == nullptr) {
        return;
    }
    if (Tracked name = memory->tracked_at(span_of(tensor)); is_write && name.span == span_of(tensor)) {
        name.span = span_of(data);
        if (auto &names = memories.of(data).names; names.empty()) {
            names.push_back(name);
        }
    }
    for_each_save(*memory, [&](Save &save) {
        if (save.tensor.is_same(tensor)) {
            is_write ? save.stop_listening() : save.release({});
        }
    });
}

// The audited saves whose memory the job can write unseen. Python has them checked after each of its next lines.
inline auto &exposed_saves = immortal<std::vector<std::weak_ptr<Save>>>();

// Needs the lock. Returns whether there is now something to check.
inline bool expose(Save &save, Place place, SharedCopies &shared) {
    if (!save.history || !save.history->checksum.exists() || save.history->is_stale) {
        return false;
    }
    save.history->exposed_at = place;
    if (!save.history->checksum.on_host) {
        return false;
    }
    if (!save.history->copy) {
        save.keep_copy(shared, false);
        exposed_saves.push_back(save.weak_from_this());
    }
    return true;
}

inline void before_exposure(const Tensor &tensor) {
    const auto saved_memory = [&] {
        Memory *memory = memories.find(storage_of(tensor));
        return memory != nullptr && memory->saves != nullptr ? memory : nullptr;
    };
    if (!switches.is_audited || !is_plain(tensor) || (Lock(), saved_memory()) == nullptr) {
        return;
    }
    const Place place = current_place();
    bool needs_watching = false;
    if (Lock lock; Memory *memory = saved_memory()) {
        SharedCopies shared;
        for_each_save(*memory, [&](Save &save) { needs_watching |= expose(save, place, shared); });
    }
    if (needs_watching) {
        python.attr("exposed")();
    }
}

// Blames `place` for each exposed save that has changed. Returns the bytes that it looked at.
inline int64_t check_exposed_saves(Place place) {
    std::vector<std::shared_ptr<Save>> saves;
    Lock lock;
    int64_t bytes = 0;
    for (const auto &exposed : std::exchange(exposed_saves, {})) {
        const auto &save = saves.emplace_back(exposed.lock());
        if (!save || save->link == nullptr || !save->history || save->history->is_stale) {
            continue;
        }
        bytes += save->span().size();
        if (save->history->checksum.differs_from(save->present()).known == true) {
            Hit hit;
            hit.write.cause = hit.write.silent_cause = causes.untracked_write;
            hit.write.place = place;
            save->add(hit);
        } else {
            exposed_saves.push_back(exposed);
        }
    }
    return bytes;
}

template <class Observer> void observe_safely(PyObject *self, Observer observer) {
    try {
        if (is_logging() && THPVariable_Check(self)) {
            observer(THPVariable_Unpack(self));
        }
    } catch (const std::exception &fault) {
        Writing::tell_of(fault);
    }
}

inline void observe_escapes(py::handle tensor_base) {
    static setter set_data;
    set_data = std::exchange(
        swap_attribute(tensor_base, "data").set, +[](PyObject *self, PyObject *data, void *closure) {
            if (data != nullptr && THPVariable_Check(data)) {
                observe_safely(self,
                               [&](const Tensor &tensor) { before_data_assignment(tensor, THPVariable_Unpack(data)); });
            }
            return set_data(self, data, closure);
        });

    static PyCFunction data_ptr;
    data_ptr = std::exchange(
        swap_method(tensor_base, "data_ptr", METH_NOARGS).ml_meth, +[](PyObject *self, PyObject *none) {
            observe_safely(self, before_exposure);
            return data_ptr(self, none);
        });

    static PyCFunctionWithKeywords numpy;
    const PyCFunctionWithKeywords observed_numpy = [](PyObject *self, PyObject *arguments, PyObject *keywords) {
        observe_safely(self, before_exposure);
        return numpy(self, arguments, keywords);
    };
    PyMethodDef &method = swap_method(tensor_base, "numpy", METH_VARARGS | METH_KEYWORDS);
    numpy = reinterpret_cast<PyCFunctionWithKeywords>(
        std::exchange(method.ml_meth, reinterpret_cast<PyCFunction>(observed_numpy)));
}

} // namespace gradwatch

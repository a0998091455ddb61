// The write log: the part of the recorder that is compiled against the job's own PyTorch, by build.py.
//
//     hooks.h         sees saves and unpacks            saves.h    a save, its hits and its copy
//     writes.h        sees writes                       memory.h   storages, names, and rows for the trace
//     escapes.h       sees what passes no dispatcher    values.h   copies, comparisons and checksums
//     checkpoints.h   sees what a checkpoint reads      places.h   where in the job an op was called
//
// It is one translation unit, because PyTorch's headers take most of the time to compile. This file is its interface,
// which _saves/native_log.py uses. The log only gathers facts; it judges nothing.
#include "hooks.h"

#include <torch/csrc/autograd/python_cpp_function.h>

namespace gradwatch {
namespace {

using Saves = std::vector<std::shared_ptr<Save>>;

void start(py::object callbacks, std::array<int, 4> cause_numbers, bool protects, py::handle tensor_base,
           py::handle function_base) {
    python = std::move(callbacks);
    causes = {cause_numbers[0], cause_numbers[1], cause_numbers[2], cause_numbers[3]};
    switches.protects = protects;
    switches.step = 0;
    places_of_paths.clear();
    sites_of_places.clear();
    known_meetings.clear();
    latest_save = {};
    observe_escapes(tensor_base);
    observe_custom_functions(function_base);
    kernels.install();
    ObservingEngine::install();
    switches.is_on = true;
}

// Saves that are still alive keep their hooks, which go on checking versions.
void stop() {
    switches.is_on = switches.is_audited = switches.protects = false;
    ObservingEngine::remove();
    kernels.remove();
    for (const auto &undo : std::exchange(undo_swaps, {})) {
        undo();
    }
    accumulators_to_save.clear();
    Lock lock;
    rows.connect({});
    memories.sweep(true);
    exposed_saves.clear();
}

// Takes the addresses of the fields of `Rows::Trace`.
void connect_trace(uintptr_t session, uintptr_t position, uintptr_t write, uintptr_t event) {
    using Trace = Rows::Trace;
    Lock lock;
    rows.connect({reinterpret_cast<void *>(session), reinterpret_cast<decltype(Trace::position)>(position),
                  reinterpret_cast<decltype(Trace::write)>(write), reinterpret_cast<decltype(Trace::event)>(event)});
}

// Returns the tensor's id, or 0 if it cannot be followed.
int64_t name(py::handle object, bool is_parameter) {
    const Tensor tensor = tensor_of(object);
    const Tensor plain = plain_part(tensor);
    if (!plain.defined() || plain.numel() == 0) {
        return 0;
    }
    Lock lock;
    const int64_t id = memories.name(tensor, plain, is_parameter);
    rows.forget_label(id);
    return id;
}

// Subclasses count as named, since looking into them at every step would be slow.
GW_HOT bool are_named(const py::list &tensors) {
    for (const py::handle object : tensors) { // all the waits for memory at once
        __builtin_prefetch(THPVariable_Unpack(object.ptr()).unsafeGetTensorImpl());
    }
    Lock lock;
    for (const py::handle object : tensors) {
        const Tensor &tensor = THPVariable_Unpack(object.ptr());
        if (is_plain(tensor) && tensor.numel() > 0) {
            Memory *memory = memories.find(storage_of(tensor));
            if (memory == nullptr || &memory->tracked_at(span_of(tensor)) == &memory->whole) {
                return false;
            }
        }
    }
    return true;
}

// Takes a `Scope` of _saves/log.py.
void enter_scope(const std::tuple<int, int, std::optional<bool>, bool, bool> &scope, py::handle /*tensors*/) {
    const auto [cause, silent_cause, changes, has_one_place, only_parameters] = scope;
    scopes.push_back(
        {{cause, silent_cause, has_one_place ? current_place() : 0, new_batch(), changes}, only_parameters});
}

void release(uintptr_t storage, py::handle shard) {
    const Tensor source = shard.is_none() ? Tensor() : plain_part(tensor_of(shard));
    Lock lock;
    Memory *memory = memories.find(reinterpret_cast<c10::StorageImpl *>(storage));
    if (memory != nullptr && !(source.defined() && storage_of(source) == memory->pin._unsafe_get_target())) {
        for_each_save(*memory, [&](Save &save) { save.release(source); });
    }
}

// Stops at the first node for which `visit` returns true.
template <class Visit> bool any_node_below(const py::sequence &roots, Visit visit) {
    std::vector<Node *> stack;
    std::unordered_set<Node *> seen;
    for (const py::handle root : roots) {
        stack.push_back(THPVariable_Check(root.ptr()) ? THPVariable_Unpack(root.ptr()).grad_fn().get() : nullptr);
    }
    while (!stack.empty()) {
        Node *node = stack.back();
        stack.pop_back();
        if (node != nullptr && seen.insert(node).second) {
            if (visit(*node)) {
                return true;
            }
            for (const autograd::Edge &edge : node->next_edges()) {
                stack.push_back(edge.function.get());
            }
        }
    }
    return false;
}

// False if the graph is surely younger than every stale save, as when a job only keeps old graphs alive.
bool may_need_stale_saves(const py::sequence &roots) {
    std::unordered_map<uint64_t, uint64_t> newest;
    if (Lock lock; stale_saves == 0) {
        newest_stale_save.clear();
        return false;
    } else {
        newest = newest_stale_save;
    }
    return any_node_below(roots, [&](const Node &node) {
        const auto found = newest.find(node.thread_id());
        return found != newest.end() && node.sequence_nr() <= found->second;
    });
}

// The places that saved and that freed the newest freed node, which is the one that backward fails on.
std::pair<Place, Place> find_freed_node(const py::sequence &roots) {
    Grave newest;
    any_node_below(roots, [&](const Node &node) {
        Lock lock;
        const Grave &grave = grave_of({node.thread_id(), node.sequence_nr()});
        const bool is_its = grave.birth.thread == node.thread_id() && grave.birth.number == node.sequence_nr();
        if (is_its && grave.backward != backwards_begun && grave.birth.number >= newest.birth.number) {
            newest = grave;
        }
        return false;
    });
    return {newest.saved, newest.freed_by};
}

bool begin_backward(const py::sequence &roots) {
    if (switches.backwards++ == 0) {
        place_of_backward = current_place();
        backwards_begun++;
        accumulators_to_save.clear();
    }
    return may_need_stale_saves(roots);
}

Saves end_backward() {
    Lock lock;
    if (--switches.backwards == 0) {
        place_of_backward = 0;
        exposed_saves.clear();
        in_flight.clear();
    }
    return std::exchange(needed_saves, {});
}

// Returns the bytes that copies now take.
int64_t end_step() {
    kernels.cover_new_ops();
    Lock lock;
    switches.step++;
    drop_old_copies();
    return Copy::total_bytes;
}

// Returns what `call` returned, and the stale saves that it unpacked.
std::pair<py::object, Saves> unpack_within(Unpacking::Purpose purpose, const py::function &call, const Save *present) {
    Saves touched;
    Setting<Unpacking> request(unpacking, {purpose, present, &touched, nullptr});
    py::object result = call();
    return {std::move(result), std::move(touched)};
}

py::list zero_gradients_for(py::handle node) {
    const Node &function = *reinterpret_cast<autograd::THPCppFunction *>(node.ptr())->cdata;
    py::list gradients;
    for (uint32_t i = 0; i < function.num_inputs(); i++) {
        gradients.append(object_of(function.input_metadata(i).zeros_like()));
    }
    return gradients;
}

py::dict describe_hit(const Save &save, const Hit &hit) {
    using namespace py::literals;
    const bool has_version = save.kind == Save::Kind::held && !save.source;
    return py::dict("cause"_a = hit.bumped || !has_version ? hit.write.cause : hit.write.silent_cause,
                    "place"_a = hit.write.place, "seq"_a = hit.write.seq, "bumped"_a = hit.bumped,
                    "overlaps"_a = hit.overlaps, "is_inside"_a = hit.is_inside, "changes"_a = hit.write.changes,
                    "had_changed"_a = hit.had_changed.to_python());
}

// The fields of `Facts` in _saves/log.py.
py::dict describe(Save &save) {
    using namespace py::literals;
    History past;
    std::vector<int64_t> shape;
    int64_t id = 0;
    bool is_safe = false;
    {
        Lock lock;
        past = save.story();
        past.copy.reset();
        is_safe = save.is_safe();
        id = save.memory != nullptr ? save.memory->tracked_at(save.span()).number() : 0;
        shape = past.shape;
    }
    py::list hits;
    for (const Hit &hit : past.hits) {
        hits.append(describe_hit(save, hit));
    }
    return py::dict("tensor_id"_a = id, "shape"_a = shape, "expected"_a = save.version,
                    "actual"_a = past.version_when_needed, "place"_a = save.place, "seq"_a = save.seq,
                    "age"_a = save.birth.number, "hits"_a = hits, "changed"_a = past.changed.to_python(),
                    "exposed_at"_a = past.exposed_at, "is_protected"_a = is_safe, "is_unread"_a = save.is_unread,
                    "is_read_in_part"_a = save.is_read_in_part, "is_trainable"_a = past.is_trainable,
                    "is_in_checkpoint"_a = save.checkpoint != 0);
}

// For a save that backward has yet to unpack. Returns whether its value changed.
py::object compare(Save &save) {
    Answer changed;
    {
        Lock lock;
        save.compare(save.present());
        changed = save.history->changed;
    }
    return changed.to_python();
}

// Indices that were overwritten may be out of range, and many backward kernels do not check.
bool can_be_rehearsed(Save &save) {
    Lock lock;
    const Tensor old = save.old_value();
    if (!old.defined() || (save.kind == Save::Kind::held && old.sizes() != save.held_part().sizes())) {
        return false;
    }
    return old.is_floating_point() || old.is_complex() || old.scalar_type() == at::kBool;
}

Saves stale_reads(Checkpoint &checkpoint) {
    Saves stale;
    Lock lock;
    for (const auto &read : checkpoint.reads) {
        read->close_hit();
        if (read->was_hit() && !read->memory->pin.expired()) {
            read->compare(read->present());
            stale.push_back(read);
        }
    }
    return stale;
}

py::list describe_marks(const std::vector<Mark> &marks) {
    py::list described;
    for (const Mark &mark : marks) {
        described.append(
            py::make_tuple(mark.place, mark.shape, mark.is_differentiable, object_of(mark.sum), object_of(mark.norm)));
    }
    return described;
}

void bind_checkpoints(py::module_ &module) {
    py::class_<Checkpoint>(module, "Checkpoint", py::module_local())
        .def(py::init<bool>())
        .def("begin", &Checkpoint::begin)
        .def("end", &Checkpoint::end)
        .def("mark",
             [](Checkpoint &checkpoint, py::handle result) {
                 const Tensor plain = plain_part(tensor_of(result));
                 checkpoint.mark(plain, 0, plain.defined() && plain.is_floating_point());
             })
        .def("marks",
             [](Checkpoint &checkpoint) {
                 return py::make_tuple(describe_marks(checkpoint.first_marks), describe_marks(checkpoint.second_marks));
             })
        .def("have_same_shapes",
             [](Checkpoint &checkpoint) {
                 const auto &first = checkpoint.first_marks, &second = checkpoint.second_marks;
                 return std::equal(first.begin(), first.end(), second.begin(), second.end(),
                                   [](const Mark &a, const Mark &b) { return a.shape == b.shape; });
             })
        .def("stale_reads", stale_reads)
        .def("lend_old_values", &Checkpoint::lend_old_values)
        .def("take_back_old_values", &Checkpoint::take_back_old_values)
        .def("forget_reads", [](Checkpoint &checkpoint) {
            Lock lock;
            for (const auto &read : std::exchange(checkpoint.reads, {})) {
                read->let_go();
            }
        });
    module.def("forget_latest_save", [] { latest_save = {}; });
}

void bind_backward(py::module_ &module) {
    using Purpose = Unpacking::Purpose;
    py::class_<Save, std::shared_ptr<Save>>(module, "Save", py::module_local())
        .def("describe", describe)
        .def("compare", compare)
        .def("can_be_rehearsed", can_be_rehearsed);
    module.def("begin_backward", begin_backward);
    module.def("end_backward", end_backward);
    module.def("find_freed_node", find_freed_node);
    module.def("peek", [](const py::function &call) { return unpack_within(Purpose::peek, call, nullptr).second; });
    module.def("rehearse", [](const py::function &call, const Save *with_present) {
        return unpack_within(Purpose::rehearsal, call, with_present);
    });
    module.def("zero_gradients_for", zero_gradients_for);
    module.def("with_originals", [](const py::function &unpack) {
        return py::reinterpret_steal<py::object>(with_originals([&] { return py::list(unpack()).release().ptr(); }));
    });
}

} // namespace

PYBIND11_MODULE(gradwatch_write_log, module) {
    Lock::reset();
    pthread_atfork(nullptr, nullptr, Lock::reset);
    module.def("start", start);
    module.def("stop", stop);
    module.def("pause", [] { switches.is_on = switches.is_audited = false; });
    module.def("set_audited", [](bool is_audited) {
        switches.is_audited = is_audited && switches.is_on;
        kernels.cover_new_ops();
    });
    module.def("is_tracing", is_tracing);
    module.def("connect_trace", connect_trace);
    module.def("hand_over", [](bool to_trace) { rows.hand_over(to_trace); });
    module.def("record_event", [](int kind, uint32_t site, uint32_t label, int64_t size) {
        return rows.record_event(kind, site, label, size);
    });
    module.def("here", current_site);
    module.def("name", name);
    module.def("are_named", are_named);
    module.def("sweep", [] { return Lock(), memories.sweep(false); });
    module.def("enter_scope", enter_scope);
    module.def("leave_scope", [] { scopes.pop_back(); });
    module.def("release", release);
    module.def("check_exposed_saves", check_exposed_saves);
    module.def("end_step", end_step);
    bind_backward(module);
    bind_checkpoints(module);
}

} // namespace gradwatch

// Sees every tensor that autograd saves, and hands it back when backward needs it.
//
// For each save, autograd asks the default engine for hooks. Ours is an engine that passes all else on to PyTorch's.
// Unlike `saved_tensors_hooks` it serves every thread, needs no Python, and can wrap the job's own hooks.
//
// Hooks change two things, and both are put right here. PyTorch no longer checks the version, so we do, and have
// PyTorch word the error. And a custom Function would get a new tensor in place of the object that it saved.
#pragma once

#include "checkpoints.h"
#include "escapes.h"

#include <ATen/EmptyTensor.h>
#include <torch/csrc/autograd/engine.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/saved_variable.h>
#include <torch/csrc/autograd/saved_variable_hooks.h>
#if GW_TORCH_VERSION >= 207
#include <torch/csrc/PyInterpreter.h>
#endif

namespace gradwatch {

namespace autograd = torch::autograd;
using autograd::Node;
using NodePointer = decltype(autograd::Edge::function);
using WeakNode = std::conditional_t<std::is_same_v<NodePointer, std::shared_ptr<Node>>, std::weak_ptr<Node>,
                                    c10::weak_intrusive_ptr<Node>>;

// A node that no other node points at yet is the one being built, so a tensor that has it is that node's output.
struct NodeInside : Node {
    static bool has_parent(const Node &node) {
        return node.*&NodeInside::has_parent_;
    }
};

// What an unpack on this thread is for.
struct Unpacking {
    enum class Purpose {
        backward,
        peek,      // to learn which saves a slot holds
        rehearsal, // of a node, with the old value of every save but `with_present`
    };
    Purpose purpose = Purpose::backward;
    const Save *with_present = nullptr;
    std::vector<std::shared_ptr<Save>> *touched = nullptr;
    std::vector<Tensor> *originals = nullptr;
};
inline thread_local Unpacking unpacking;

// The saves that backward has unpacked and that are, or may prove, stale. In the order of their unpacking.
inline auto &needed_saves = immortal<std::vector<std::shared_ptr<Save>>>();

// Where the latest nodes saved their tensors, and which backward freed them, for the error about a freed graph.
struct Grave {
    Birth birth;
    Place saved = 0, freed_by = 0;
    uint64_t backward = 0;
};
inline std::atomic<uint64_t> backwards_begun{0};
inline std::array<Grave, 1 << 13> graves;

inline Grave &grave_of(const Birth &birth) {
    return graves[(birth.number + birth.thread * 7919) % graves.size()];
}

inline thread_local bool wants_no_hooks = false;

class Hooks final : public autograd::SavedVariableHooks, public Pooled<Hooks> {
  public:
    explicit Hooks(std::unique_ptr<SavedVariableHooks> of_the_job) : inner_(std::move(of_the_job)) {
    }

    GW_HOT ~Hooks() override {
        if (!save_) {
            return;
        }
        Tensor tensor, local; // freed after the lock, since that may run Python
        Lock lock;
        if (switches.backwards > 0) {
            grave_of(save_->birth) = {save_->birth, save_->place, place_of_backward, backwards_begun};
        }
        if (save_->history) {
            save_->close_hit();
            save_->let_go();
        } else {
            save_->vanish();
        }
        tensor = std::move(save_->tensor);
        local = std::move(save_->local);
    }

    GW_HOT void call_pack_hook(const Tensor &tensor) override {
        save_ = std::allocate_shared<Save>(Pool<Save>());
        save_->birth = newest_node();
        if (inner_) {
            save_->kind = Save::Kind::hooked;
        } else {
            hold(tensor);
        }
        try {
            follow(tensor);
        } catch (const std::exception &fault) {
            Writing::tell_of(fault);
        }
        if (inner_) {
            inner_->call_pack_hook(tensor);
        }
    }

    GW_HOT Tensor call_unpack_hook() override {
        const Unpacking request = unpacking;
        if (request.purpose != Unpacking::Purpose::backward) {
            return unpack_for_us(request);
        }
        __builtin_prefetch(&grave_of(save_->birth), 1);
        Tensor value = inner_ ? unpack_inner(false) : save_->tensor;
        if (save_->history || save_->current_version() != save_->version) {
            value = check(value, request.originals != nullptr);
        }
        if (request.originals != nullptr) {
            request.originals->push_back(is_original_ && value.is_same(save_->tensor) ? value : Tensor());
        }
        return value;
    }

#if GW_TORCH_VERSION >= 207
    // Compiled autograd unpacks in its own graph.
    std::optional<std::pair<c10::SafePyObject, c10::SafePyObject>> retrieve_unpack_hook_data() const override {
        if (inner_) {
            return inner_->retrieve_unpack_hook_data();
        }
        const Tensor value = const_cast<Hooks *>(this)->call_unpack_hook();
        Gil gil;
        py::object unpack = py::module_::import("torch").attr("Tensor").attr("detach");
        return std::make_pair(c10::SafePyObject(unpack.release().ptr(), getPyInterpreter()),
                              c10::SafePyObject(object_of(value).release().ptr(), getPyInterpreter()));
    }
#endif

  private:
    // As PyTorch does: an input itself, so that `.data = x` is followed, but of an output only an alias, since the
    // output holds the node.
    void hold(const Tensor &tensor) {
        const NodePointer &node = tensor.grad_fn();
        is_original_ = !node || NodeInside::has_parent(*node);
        save_->tensor = is_original_ ? tensor : tensor.tensor_data();
        save_->version = save_->seen_version = version_in(counter_of(tensor));
        if (!is_original_) {
            maker_.emplace(node);
            output_number_ = tensor.output_nr();
        }
#if GW_TORCH_VERSION < 204
        if (!node && tensor.requires_grad()) {
            accumulator_ = autograd::impl::try_get_grad_accumulator(tensor);
        }
#endif
    }

    void follow(const Tensor &tensor) {
        LatestSave &latest = latest_save;
        if (latest.node != save_->birth.number) {
            latest = {save_->birth.number, current_place(true)};
        }
        save_->place = latest.place;
        const Tensor local = is_subclass(tensor) ? local_part(tensor) : Tensor();
        const Tensor &plain = is_plain(tensor) ? tensor : local;
        if (Checkpoint *checkpoint = inner_ ? Checkpoint::innermost() : nullptr) {
            save_->checkpoint = current_checkpoint;
            checkpoint->mark_save(plain, save_->place, tensor.requires_grad());
        }
        if (!plain.defined()) {
            return;
        }
        if (inner_) {
            save_->layout = std::make_unique<Layout>(plain);
        } else if (local.defined()) {
            save_->local = local;
        }
        bool needs_watching = false;
        {
            Lock lock;
            save_->seq = rows.position();
            save_->join(memories.of(plain));
            needs_watching = switches.is_audited && !inner_ && audit(plain);
        }
        if (needs_watching) {
            call_python("exposed");
        }
    }

    // Returns whether Python has to watch the job's next lines.
    C10_NOINLINE bool audit(const Tensor &plain) {
        if (in_flight.has(storage_of(plain))) {
            return false;
        }
        save_->story().checksum = Checksum::of(plain);
        SharedCopies shared;
        const bool may_be_numpys = !plain.storage().resizable();
        return may_be_numpys && expose(*save_, 0, shared);
    }

    // The job's hooks may allow only one unpack, so a rehearsal keeps the outcome for backward.
    C10_NOINLINE Tensor unpack_inner(bool is_rehearsal) {
        if (!unpacked_.defined() && !failure_) {
            Setting<Unpacking> for_backward(unpacking, {});
            if (!is_rehearsal) {
                return inner_->call_unpack_hook();
            }
            try {
                unpacked_ = inner_->call_unpack_hook();
            } catch (...) {
                failure_ = std::current_exception();
            }
        }
        if (is_rehearsal) {
            TORCH_CHECK(!failure_, "the job's unpack hook failed");
            return unpacked_;
        }
        if (failure_) {
            std::rethrow_exception(std::exchange(failure_, nullptr));
        }
        return std::exchange(unpacked_, Tensor());
    }

    // False where the job's hooks hand back a copy that they made in time.
    bool can_show_hits(const Tensor &plain) const {
        if (!inner_) {
            return true;
        }
        const auto &hits = save_->history->hits;
        return (plain.defined() && save_->memory != nullptr && !save_->is_released &&
                storage_of(plain) == save_->memory->pin._unsafe_get_target()) ||
               (save_->source && save_->checkpoint == 0) ||
               std::any_of(hits.begin(), hits.end(), [](const Hit &hit) { return hit.is_inside; });
    }

    static Tensor in_place_of(const Tensor &value, const Tensor &old) {
        if (!is_subclass(value)) {
            return old;
        }
        Gil gil;
        return tensor_of(python.attr("with_local_part")(object_of(value), object_of(old)));
    }

    C10_NOINLINE Tensor unpack_for_us(const Unpacking &request) {
        const bool is_peek = request.purpose == Unpacking::Purpose::peek;
        const Tensor value = !inner_    ? save_->tensor
                             : !is_peek ? unpack_inner(true)
                                        : Layout(empty_).in(empty_.storage());
        const Tensor plain = inner_ && !is_peek ? plain_part(value) : Tensor();
        Tensor old;
        {
            Lock lock;
            save_->close_hit();
            if (save_->was_hit() && (is_peek || can_show_hits(plain))) {
                request.touched->push_back(save_);
                old = is_peek || request.with_present == save_.get() ? Tensor() : save_->old_value();
            }
        }
        return old.defined() ? in_place_of(value, old) : value;
    }

    // Notes what became of the value, and returns what backward is to get. The job's own backward gets a copy of the
    // copy, because it may write to that as well.
    C10_NOINLINE Tensor check(const Tensor &value, bool is_for_the_job) {
        const Tensor plain = inner_ ? plain_part(value) : save_->held_part();
        Tensor old;
        {
            Lock lock;
            save_->close_hit();
            History &past = save_->story();
            const bool is_stale = save_->was_hit() && can_show_hits(plain);
            if (switches.backwards > 0 && (is_stale || (past.checksum.exists() && !save_->is_released))) {
                note_need(plain, is_stale);
            }
            if (past.is_protected && (is_stale || !save_->was_hit())) {
                old = save_->old_value();
            }
        }
        if (save_->current_version() != save_->version && !(Lock(), save_->is_safe())) {
            fail_as_pytorch_does();
        }
        return old.defined() ? in_place_of(value, is_for_the_job ? copy_of(old) : old) : value;
    }

    void note_need(const Tensor &plain, bool is_stale) {
        History &past = *save_->history;
        try {
            save_->compare(plain);
        } catch (const c10::Error &) { // the device is out of memory
            past.changed = {};
        }
        if (is_stale || past.changed.known == true || past.changed.pending.defined()) {
            needed_saves.push_back(save_);
        }
        past.checksum = {}; // some backward kernels use what they saved as a workspace
    }

    // Saves a stand-in without hooks, moves its version as far as the tensor's has moved, and unpacks it.
    void fail_as_pytorch_does() const {
        Setting<bool> plainly(wants_no_hooks, true);
        const Tensor stand_in = save_->tensor.tensor_data();
        c10::VariableVersion counter(save_->version);
        autograd::impl::set_version_counter(stand_in, counter);
        const NodePointer node = maker_ ? maker_->lock() : save_->tensor.grad_fn();
        if (node) {
            autograd::impl::set_gradient_edge(stand_in, {node, output_number_});
        }
        const autograd::SavedVariable saved(stand_in, !is_original_);
#if GW_TORCH_VERSION >= 201
        counter.set_version(save_->current_version());
#else
        while (counter.current_version() < save_->current_version()) {
            counter.bump();
        }
#endif
        saved.unpack(node);
    }

    static inline const Tensor &empty_ = *new Tensor(at::detail::empty_cpu({0}, at::kFloat));

    std::shared_ptr<Save> save_;
    bool is_original_ = false;
    std::optional<WeakNode> maker_;
    uint32_t output_number_ = 0;
    NodePointer accumulator_; // old versions only hold it weakly behind hooks, and fail once it is gone
    std::unique_ptr<SavedVariableHooks> inner_;
    Tensor unpacked_;
    std::exception_ptr failure_;
};

// Tracers and the transforms of torch.func save tensors of their own kinds, and must see no op that we would add.
inline bool is_tracing() {
    using Key = c10::DispatchKey;
    constexpr c10::DispatchKeySet tracers({Key::Python, Key::PythonDispatcher, Key::Tracer, Key::Functionalize,
                                           Key::FuncTorchDynamicLayerFrontMode, Key::VmapMode});
    return c10::impl::tls_local_dispatch_key_set().included_.has_any(tracers);
}

class ObservingEngine : public autograd::Engine {
  public:
    static void install() {
        if (pytorchs == nullptr) {
            pytorchs = &get_default_engine();
        }
        autograd::set_default_engine_stub([]() -> Engine & {
            static auto *ours = new ObservingEngine();
            return *ours;
        });
    }
    static void remove() {
        if (pytorchs != nullptr) {
            autograd::set_default_engine_stub([]() -> Engine & { return *pytorchs; });
        }
    }

    GW_HOT std::unique_ptr<autograd::SavedVariableHooks> get_default_saved_variable_hooks() override {
        if (wants_no_hooks) {
            return nullptr;
        }
        auto of_the_job = pytorchs->get_default_saved_variable_hooks();
        // A selective checkpoint is a dispatch mode, and its saves have hooks anyway.
        const bool is_observed = !is_tracing() || (of_the_job && Checkpoint::innermost() != nullptr);
        if (!switches.is_on || !is_observed) {
            return of_the_job;
        }
        return std::make_unique<Hooks>(std::move(of_the_job));
    }

    autograd::variable_list execute(const autograd::edge_list &roots, const autograd::variable_list &inputs,
                                    bool keep_graph, bool create_graph, bool accumulate_grad,
                                    const autograd::edge_list &outputs) override {
        return pytorchs->execute(roots, inputs, keep_graph, create_graph, accumulate_grad, outputs);
    }
    c10::intrusive_ptr<at::ivalue::Future> execute_with_graph_task(const std::shared_ptr<autograd::GraphTask> &task,
                                                                   NodePointer root,
                                                                   autograd::InputBuffer &&inputs) override {
        return pytorchs->execute_with_graph_task(task, std::move(root), std::move(inputs));
    }
    std::unique_ptr<autograd::AnomalyMetadata> make_anomaly_metadata() override {
        return pytorchs->make_anomaly_metadata();
    }

  private:
    static inline Engine *pytorchs = nullptr;
};

// Calls `unpack`, which returns a new list or tuple, and puts into that the very tensors that were saved. Jobs hang
// attributes on those, such as Megatron's `weight.main_grad`.
template <class Unpack> PyObject *with_originals(Unpack unpack) {
    std::vector<Tensor> originals;
    Setting<std::vector<Tensor> *> collecting(unpacking.originals, &originals);
    PyObject *values = unpack();
    if (values == nullptr || originals.empty()) {
        return values;
    }
    PyObject **first = PySequence_Fast_ITEMS(values), **end = first + PySequence_Fast_GET_SIZE(values);
    const auto is_tensor = [](PyObject *item) { return THPVariable_Check(item); };
    if (static_cast<size_t>(std::count_if(first, end, is_tensor)) == originals.size()) {
        for (const Tensor &original : originals) {
            first = std::find_if(first, end, is_tensor);
            if (PyObject *wrapped = original.defined() ? THPVariable_Wrap(original) : nullptr) {
                Py_SETREF(*first, wrapped);
            }
            first++;
        }
    }
    return values;
}

// From `save_for_backward` until the next backward. See `accumulator_`.
inline auto &accumulators_to_save = immortal<std::vector<NodePointer>>();

inline void observe_custom_functions(py::handle function_base) {
    static getter saved_tensors;
    saved_tensors = std::exchange(
        swap_attribute(function_base, "saved_tensors").get,
        +[](PyObject *self, void *closure) { return with_originals([&] { return saved_tensors(self, closure); }); });
#if GW_TORCH_VERSION < 204
    static setter to_save;
    to_save = std::exchange(
        swap_attribute(function_base, "to_save").set, +[](PyObject *self, PyObject *values, void *closure) {
            for (Py_ssize_t i = 0; values != nullptr && PyTuple_Check(values) && i < PyTuple_GET_SIZE(values); i++) {
                observe_safely(PyTuple_GET_ITEM(values, i), [](const Tensor &tensor) {
                    if (tensor.requires_grad() && tensor.is_leaf() &&
                        !autograd::impl::try_get_grad_accumulator(tensor)) {
                        accumulators_to_save.push_back(autograd::impl::grad_accumulator(tensor));
                    }
                });
            }
            return to_save(self, values, closure);
        });
#endif
}

} // namespace gradwatch

// Sees every write before it happens, through a kernel on the dispatcher's BackendSelect key for each op that has a
// written argument. That key is active on every thread, and lies below autograd and tensor subclasses.
#pragma once

#include "saves.h"

#include <ATen/SequenceNumber.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/native_batch_norm_ops.h>
#include <torch/library.h>

#include <unordered_set>

namespace gradwatch {

inline Birth newest_node() {
    return {at::RecordFunction::currentThreadId(), at::sequence_number::peek() - 1};
}

// An optimizer step, a state load or a broadcast in progress, which gives its cause to the writes of its tensors.
struct Scope {
    Write write; // with place 0, each op has its own
    bool only_parameters = false;
};
inline thread_local std::vector<Scope> scopes;

// The saves of one node share their place, and so does its write to one of them.
struct LatestSave {
    uint64_t node = UINT64_MAX;
    Place place = 0;
};
inline thread_local LatestSave latest_save;

// The place of a write, and that of the newest save that it hits. The first time of each pair starts an audit.
using Meeting = uint64_t;
inline auto &known_meetings = immortal<ska::flat_hash_set<Meeting>>();

// The storages that the latest collectives wrote, perhaps still in the background. A checksum of those proves nothing.
class InFlight {
  public:
    void add(const c10::StorageImpl *storage) {
        storages_[count_++ % storages_.size()] = storage;
    }
    bool has(const c10::StorageImpl *storage) const {
        return std::find(storages_.begin(), storages_.end(), storage) != storages_.end();
    }
    void clear() {
        storages_.fill(nullptr);
    }

  private:
    std::array<const c10::StorageImpl *, 64> storages_{};
    size_t count_ = 0;
};
inline InFlight in_flight;

C10_NOINLINE inline bool is_first_of_its_kind(Meeting meeting) {
    Lock lock;
    return known_meetings.insert(meeting).second;
}

enum class OpKind { ordinary, statistics, noise, collective };

// One call of an op. A fault of ours must not fail that op: the save that we then miss still has its version checked.
class Writing {
  public:
    explicit Writing(OpKind kind, bool has_node = false) : kind_(kind), has_node_(has_node) {
    }

    void to(const c10::IValue &argument) {
        if (argument.isTensor()) {
            to(argument.toTensor());
        } else if (argument.isList()) {
            for (const c10::IValue &item : argument.toListRef()) {
                to(item);
            }
        }
    }
    // With `only`, just the saves of that very tensor are hit.
    GW_HOT void to(const Tensor &tensor, const c10::TensorImpl *only = nullptr) {
        try {
            while (is_plain(tensor) && !record(tensor, only)) {
                prepare();
            }
        } catch (const std::exception &fault) {
            tell_of(fault);
        }
    }

    C10_NOINLINE static void tell_of(const std::exception &fault) {
        if (has_python_thread()) {
            Gil gil;
            python.attr("skipped")(fault.what());
        }
    }

  private:
    const Scope *scope_of(Memory &memory, const Span &span) const {
        const std::vector<Scope> &open = scopes;
        if (open.empty() || kind_ == OpKind::statistics) {
            return nullptr;
        }
        const Scope &scope = open.back();
        return !scope.only_parameters || memory.tracked_at(span).is_parameter ? &scope : nullptr;
    }

    // Does all that may run Python, and so cannot hold the lock.
    void prepare() {
        if (write_.place == 0) {
            write_.place = place_ = current_place();
        }
        const bool is_new = has_saves_ && is_first_of_its_kind(meeting());
        if (is_new || is_full_) {
            call_python(is_new ? "new_hit" : "hand_over");
        }
        is_prepared_ = true;
    }

    // Chooses `write_`, and says whether it can be recorded without `prepare`, as most writes of a step can.
    bool choose_write(Memory &memory, const Span &span) {
        const Scope *scope = scope_of(memory, span);
        write_ = scope != nullptr ? scope->write : own_write();
        has_saves_ = memory.saves != nullptr;
        saved_at_ = has_saves_ ? memory.saves->place : 0;
        is_full_ = !std::exchange(has_rows_, true) && rows.is_full();
        if (has_saves_ && place_ == 0 && write_.fills_own_save && is_own(*memory.saves)) {
            place_ = memory.saves->place;
        }
        if (write_.place == 0) {
            write_.place = place_;
        }
        return write_.place != 0 && !is_full_ && (!has_saves_ || known_meetings.count(meeting()) != 0);
    }

    Meeting meeting() const {
        return static_cast<Meeting>(write_.place) << 32 | static_cast<Meeting>(saved_at_);
    }

    Write own_write() {
        Write write;
        write.batch = batch_ = batch_ != 0 ? batch_ : new_batch();
        write.cause = causes.inplace_op;
        write.silent_cause = causes.untracked_write;
        write.fills_own_save = has_node_;
        if (kind_ == OpKind::statistics) {
            write.cause = write.silent_cause = causes.running_stats_update;
            write.changes = true;
        }
        return write;
    }

    static bool is_own(const Save &save) {
        const Birth node = newest_node();
        return save.kind != Save::Kind::recomputed && save.birth.thread == node.thread &&
               save.birth.number == node.number;
    }

    // False if it has to be called again, after `prepare`.
    bool record(const Tensor &tensor, const c10::TensorImpl *only) {
        const bool is_prepared = std::exchange(is_prepared_, false);
        Lock lock;
        if (kind_ == OpKind::collective && !is_prepared) {
            in_flight.add(storage_of(tensor));
        }
        Memory *memory = memories.find(storage_of(tensor));
        if (memory == nullptr || (memory->saves == nullptr && memory->names.empty())) {
            return true;
        }
        const Span span = span_of(tensor);
        if (!is_prepared && !choose_write(*memory, span)) {
            return false;
        }
        add_rows(*memory, tensor, span);
        if (memory->saves != nullptr) {
            tell_saves(*memory, span, only);
        }
        return true;
    }

    void tell_saves(Memory &memory, const Span &span, const c10::TensorImpl *only) const {
        SharedCopies shared;
        const bool is_of_statistics = kind_ == OpKind::statistics;
        const auto tell = [&](Save &save) {
            if (write_.fills_own_save && is_own(save)) {
                save.set_unread(is_of_statistics);
                save.history.reset();
            } else if (only != nullptr ? save.tensor.unsafeGetTensorImpl() == only
                                       : !(save.is_unread && is_of_statistics)) {
                hit(save, save.span().overlaps(span), shared);
            }
        };
        for_each_save(memory, tell, is_of_statistics);
    }

    // A process group's own thread finishes the write of a collective, which has been noted with its line.
    void hit(Save &save, bool overlaps, SharedCopies &shared) const {
        Write write = write_;
        if (write.place == 0 && save.history && save.history->open) {
            write.batch = save.history->open->write.batch;
        }
        save.meet(write, overlaps, shared);
    }

    void add_rows(Memory &memory, const Tensor &tensor, const Span &span) {
        for (Tracked &name : memory.names) {
            if (name.span.overlaps(span)) {
                write_.seq = rows.add(name, write_, {});
            }
        }
        if (memory.names.empty() && memory.saves != nullptr) {
            const Tensor &saved = memory.saves->tensor;
            memory.whole.counter = counter_of(saved.defined() ? saved : tensor);
            write_.seq = rows.add(memory.whole, write_, base_of(tensor).sizes());
        }
    }

    OpKind kind_;
    bool has_node_; // the op saves what it is about to write
    Write write_;
    uint64_t batch_ = 0;
    Place place_ = 0, saved_at_ = 0;
    bool has_rows_ = false, has_saves_ = false, is_full_ = false, is_prepared_ = false;
};

constexpr c10::DispatchKeySet below_us(c10::DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);

inline bool is_logging() {
    return nesting == 0 && switches.is_on;
}

inline bool needs_gradient(const Tensor &tensor) {
    return tensor.defined() && tensor.requires_grad();
}

struct AnyOp : c10::OperatorKernel {
    OpKind kind = OpKind::ordinary;
    size_t arguments = 0;
    std::vector<size_t> written;
    std::optional<size_t> training; // the argument that says whether it writes

    void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack) {
        const c10::IValue *given = stack->data() + stack->size() - arguments;
        if (is_logging() && (!training || given[*training].toBool())) {
            const bool saves_first = kind == OpKind::statistics || kind == OpKind::noise;
            Writing writing(kind, saves_first && makes_a_node(given));
            for (const size_t index : written) {
                writing.to(given[index]);
            }
        }
        Nested nested;
        op.redispatchBoxed(keys & below_us, stack);
    }

    bool makes_a_node(const c10::IValue *given) const {
        return c10::GradMode::is_enabled() && std::any_of(given, given + arguments, [](const c10::IValue &value) {
                   return value.isTensor() && needs_gradient(value.toTensor());
               });
    }
};

// The ops that a step calls for each layer or parameter are spared the boxing of their arguments.
template <class Op, class Signature = typename Op::schema> struct FrequentOp;

// These write one tensor, which is the only argument that is not const.
template <class Op, class... Arguments> struct FrequentOp<Op, Tensor &(Arguments...)> {
    [[gnu::hot]] static Tensor &call(c10::DispatchKeySet keys, Arguments... arguments) {
        if (is_logging()) {
            Writing(OpKind::ordinary).to(std::get<Tensor &>(std::tuple<Arguments...>(arguments...)));
        }
        Nested nested;
        return Op::redispatch(keys & below_us, arguments...);
    }
};

// Batch norm.
template <class Op, class Result, class Maybe>
struct FrequentOp<Op, Result(const Tensor &, Maybe, Maybe, Maybe, Maybe, bool, double, double)> {
    [[gnu::hot]] static Result call(c10::DispatchKeySet keys, const Tensor &input, Maybe weight, Maybe bias, Maybe mean,
                                    Maybe variance, bool is_training, double momentum, double epsilon) {
        if (is_training && is_logging()) {
            const bool needs_gradients =
                needs_gradient(input) || (weight && needs_gradient(*weight)) || (bias && needs_gradient(*bias));
            Writing writing(OpKind::statistics, needs_gradients && c10::GradMode::is_enabled());
            for (const auto *statistic : {&mean, &variance}) {
                if (*statistic) {
                    writing.to(**statistic);
                }
            }
        }
        Nested nested;
        return Op::redispatch(keys & below_us, input, weight, bias, mean, variance, is_training, momentum, epsilon);
    }
};

inline std::optional<torch::CppFunction> frequent_kernel(const std::string &name) {
#define GW_FREQUENT(text, op)                                                                                          \
    if (name == (text)) {                                                                                              \
        return torch::CppFunction(TORCH_FN(FrequentOp<at::_ops::op>::call));                                           \
    }
    GW_FREQUENT("aten::add_.Tensor", add__Tensor)
    GW_FREQUENT("aten::mul_.Tensor", mul__Tensor)
    GW_FREQUENT("aten::mul.out", mul_out)
    GW_FREQUENT("aten::lerp_.Scalar", lerp__Scalar)
    GW_FREQUENT("aten::addcmul_", addcmul_)
    GW_FREQUENT("aten::addcdiv_", addcdiv_)
    GW_FREQUENT("aten::native_batch_norm", native_batch_norm)
    GW_FREQUENT("aten::copy_", copy_)
    GW_FREQUENT("aten::fill_.Scalar", fill__Scalar)
    GW_FREQUENT("aten::zero_", zero_)
#undef GW_FREQUENT
    return std::nullopt;
}

// Schemas declare most writes. Those of batch norm, of RReLU and of collectives they leave out.
inline std::unique_ptr<AnyOp> kernel_for(const c10::FunctionSchema &schema) {
    static const std::unordered_set<std::string> update_statistics = {
        "aten::native_batch_norm",       "aten::cudnn_batch_norm",
        "aten::miopen_batch_norm",       "aten::_native_batch_norm_legit",
        "aten::_batch_norm_with_update", "aten::batch_norm_update_stats",
        "aten::batch_norm_gather_stats", "aten::batch_norm_gather_stats_with_counts"};
    // These say that they write, but move neither a value nor a version, or are steps of other ops.
    static const std::unordered_set<std::string> write_nothing = {
        "aten::record_stream", "aten::requires_grad_", "aten::retain_grad", "aten::detach_",    "aten::set_data",
        "aten::rename_",       "aten::as_strided_",    "aten::resize_",     "aten::_coalesced_"};
    const std::string &name = schema.name();
    auto kernel = std::make_unique<AnyOp>();
    kernel->arguments = schema.arguments().size();
    kernel->kind = update_statistics.count(name) != 0             ? OpKind::statistics
                   : name.rfind("aten::rrelu_with_noise", 0) == 0 ? OpKind::noise
                   : name.rfind("c10d::", 0) == 0                 ? OpKind::collective
                                                                  : OpKind::ordinary;
    for (size_t i = 0; i < kernel->arguments && write_nothing.count(name) == 0; i++) {
        const c10::Argument &argument = schema.arguments()[i];
        const bool is_declared = argument.alias_info() != nullptr && argument.alias_info()->isWrite();
        const bool is_statistic = argument.name().rfind("running_", 0) == 0;
        const bool is_output = i == 0 && name.back() == '_' && name != "c10d::monitored_barrier_";
        if (kernel->kind == OpKind::statistics ? is_statistic
                                               : is_declared || (kernel->kind == OpKind::collective && is_output) ||
                                                     (kernel->kind == OpKind::noise && argument.name() == "noise")) {
            kernel->written.push_back(i);
        } else if (kernel->kind == OpKind::statistics && argument.name() == "training") {
            kernel->training = i;
        }
    }
    return kernel->written.empty() ? nullptr : std::move(kernel);
}

// Our kernels, also for the ops of extensions that are loaded later.
class Kernels {
  public:
    void install() {
        listener_.emplace(c10::Dispatcher::singleton().addRegistrationListener(std::make_unique<Listener>(*this)));
        cover_new_ops();
    }
    void remove() {
        listener_.reset();
        libraries_.clear();
    }
    // The listener is called while the dispatcher is locked, so it cannot register anything itself.
    void cover_new_ops() {
        std::vector<c10::OperatorName> names;
        {
            std::lock_guard<std::mutex> guard(mutex_);
            names.swap(new_ops_);
        }
        for (const c10::OperatorName &name : names) {
            const auto op = c10::Dispatcher::singleton().findSchema(name);
            if (!op || op->hasKernelForDispatchKey(c10::DispatchKey::BackendSelect)) {
                continue;
            }
            if (auto kernel = kernel_for(op->schema())) {
                const std::string text = c10::toString(name);
                auto frequent = frequent_kernel(text);
                library_for(text.substr(0, text.find(':')))
                    .impl(text.c_str(), frequent ? std::move(*frequent)
                                                 : torch::CppFunction::makeFromBoxedFunctor(std::move(kernel)));
            }
        }
    }

  private:
    struct Listener : c10::OpRegistrationListener {
        explicit Listener(Kernels &owner) : kernels(owner) {
        }
        void onOperatorRegistered(const c10::OperatorHandle &op) override {
            std::lock_guard<std::mutex> guard(kernels.mutex_);
            kernels.new_ops_.push_back(op.operator_name());
        }
        void onOperatorDeregistered(const c10::OperatorHandle &) override {
        }
        Kernels &kernels;
    };

    torch::Library &library_for(const std::string &space) {
        auto &library = libraries_[space];
        if (!library) {
            library = std::make_unique<torch::Library>(torch::Library::IMPL, space, c10::DispatchKey::BackendSelect,
                                                       "gradwatch", 0);
        }
        return *library;
    }

    std::mutex mutex_;
    std::vector<c10::OperatorName> new_ops_;
    std::optional<c10::RegistrationHandleRAII> listener_;
    std::unordered_map<std::string, std::unique_ptr<torch::Library>> libraries_;
};
inline Kernels &kernels = immortal<Kernels>();

} // namespace gradwatch

// A stand-in accelerator: a PrivateUse1 device in host memory, with no streams, and so no evidence about a GPU.
// PyTorch treats it as an accelerator: backward runs on a device thread,
// device.type != "cpu", foreach is the default. It counts host reads (syncs) and can refuse them, as graph capture
// does.
#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <cstring>
#include <torch/library.h>
using namespace at;
extern "C" {
long fake_syncs, fake_kernels, fake_capturing, fake_invalidated, fake_bytes, fake_peak;
}
static const Device DEV(kPrivateUse1, 0);
static void host_read() {
    fake_syncs++;
    if (fake_capturing) {
        fake_invalidated = 1;
        TORCH_CHECK(false, "operation not permitted when stream is capturing");
    }
}
struct Alloc : Allocator {
    static void del(void *p) {
        if (p) {
            fake_bytes -= *(long *)p;
            free(p);
        }
    }
    DataPtr allocate(size_t n) override {
        char *p = (char *)aligned_alloc(64, (n + 127) / 64 * 64 + 64);
        *(long *)p = n;
        fake_bytes += n;
        fake_peak = std::max(fake_peak, fake_bytes);
        return {p + 64, p, del, DEV};
    }
    void copy_data(void *d, const void *s, size_t n) const override {
        memcpy(d, s, n);
    }
} alloc;
REGISTER_ALLOCATOR(kPrivateUse1, &alloc);
struct G : c10::impl::DeviceGuardImplInterface {
    DeviceType type() const override {
        return kPrivateUse1;
    }
    Device exchangeDevice(Device) const override {
        return DEV;
    }
    Device getDevice() const override {
        return DEV;
    }
    void setDevice(Device) const override {
    }
    void uncheckedSetDevice(Device) const noexcept override {
    }
    Stream getStream(Device) const override {
        return Stream(Stream::DEFAULT, DEV);
    }
    Stream getDefaultStream(Device) const override {
        return Stream(Stream::DEFAULT, DEV);
    }
    Stream getNewStream(Device, int) const override {
        return Stream(Stream::DEFAULT, DEV);
    }
    Stream exchangeStream(Stream) const override {
        return Stream(Stream::DEFAULT, DEV);
    }
    DeviceIndex deviceCount() const noexcept override {
        return 1;
    }
    void record(void **, const Stream &, DeviceIndex, c10::EventFlag) const override {
    }
    void block(void *, const Stream &) const override {
    }
    bool queryEvent(void *) const override {
        return true;
    }
    void destroyEvent(void *, DeviceIndex) const noexcept override {
    }
    bool queryStream(const Stream &) const override {
        return true;
    }
    void synchronizeStream(const Stream &) const override {
    }
};
C10_REGISTER_GUARD_IMPL(PrivateUse1, G);
struct H : PrivateUse1HooksInterface {
    bool hasPrimaryContext(DeviceIndex) const override {
        return true;
    }
    void resizePrivateUse1Bytes(const c10::Storage &s, size_t n) const override {
        auto p = alloc.allocate(n);
        memset(p.get(), 0x11, n);
        memcpy(p.get(), s.data(), std::min(n, s.nbytes()));
        s.set_data_ptr_noswap(std::move(p));
        s.set_nbytes(n);
    }
    bool isBuilt() const override {
        return true;
    }
    bool isAvailable() const override {
        return true;
    }
};
static int hooks = (RegisterPrivateUse1HooksInterface(new H), 0);
static const DispatchKeySet KS(DispatchKey::PrivateUse1);
static bool ours(const Tensor &t) {
    return t.defined() && t.device().type() == kPrivateUse1;
}
static Tensor host(const Tensor &t) {
    if (!ours(t)) {
        return t;
    }
    if (!t.numel()) {
        return at::empty(t.sizes(), TensorOptions(t.scalar_type()));
    }
    return at::from_blob(
        t.data_ptr(), t.sizes(), t.strides(), [s = t.storage()](void *) {}, TensorOptions(t.scalar_type()));
}
static Tensor empty_(IntArrayRef s, std::optional<ScalarType> d, std::optional<Layout>, std::optional<Device>,
                     std::optional<bool>, std::optional<MemoryFormat> m) {
    return at::detail::empty_generic(s, &alloc, KS, c10::dtype_or_default(d), m);
}
static Tensor strided_(IntArrayRef s, IntArrayRef st, std::optional<ScalarType> d, std::optional<Layout>,
                       std::optional<Device>, std::optional<bool>) {
    return at::detail::empty_strided_generic(s, st, &alloc, KS, c10::dtype_or_default(d));
}
static const Tensor &resize_(const Tensor &t, IntArrayRef s, std::optional<MemoryFormat>) {
    if (t.sizes() == s) {
        return t;
    }
    t.unsafeGetTensorImpl()->set_sizes_contiguous(s);
    size_t n = (t.numel() + t.storage_offset()) * t.element_size();
    if (n > t.storage().nbytes()) {
        auto p = alloc.allocate(n);
        memcpy(p.get(), t.storage().data(), t.storage().nbytes());
        t.storage().set_data_ptr_noswap(std::move(p));
        t.storage().set_nbytes(n);
    }
    return t;
}
static Tensor copy_from(const Tensor &s, const Tensor &d, bool) {
    if (ours(s) && !ours(d)) {
        host_read();
    }
    fake_kernels++;
    host(d).copy_(host(s));
    return d;
}
static Tensor device(const Tensor &t) {
    if (!t.defined()) {
        return t;
    }
    Tensor c = t.is_non_overlapping_and_dense() ? t : t.contiguous();
    Tensor r = strided_(c.sizes(), c.strides(), c.scalar_type(), {}, {}, {});
    host(r).copy_(c);
    return r;
}
static Tensor &set_(Tensor &t, Storage s, int64_t o, IntArrayRef z, IntArrayRef st) {
    auto *i = t.unsafeGetTensorImpl();
    i->set_storage_keep_dtype(s);
    i->set_storage_offset(o);
    if (st.data()) {
        i->set_sizes_and_strides(z, st);
    } else {
        i->set_sizes_contiguous(z);
    }
    return t;
}
static IValue map(const IValue &v, Tensor (*f)(const Tensor &)) {
    if (v.isTensor()) {
        return f(v.toTensor());
    }
    if (v.isDevice()) {
        return Device(kCPU);
    }
    if (v.isList()) {
        auto in = v.toList();
        c10::impl::GenericList out(in.elementType());
        for (IValue e : in) {
            out.push_back(map(e, f));
        }
        return out;
    }
    return v;
}
static void fallback(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
    auto &schema = op.schema();
    size_t n = schema.arguments().size(), base = stack->size() - n;
    if (schema.name() == "aten::_local_scalar_dense" || schema.name() == "aten::equal") {
        host_read();
    } else {
        fake_kernels++;
    }
    std::vector<IValue> given(stack->begin() + base, stack->end()), mapped;
    for (size_t i = 0; i < n; i++) {
        mapped.push_back((*stack)[base + i] = map(given[i], host));
    }
    op.redispatchBoxed(DispatchKeySet(DispatchKey::CPU), stack);
    for (size_t i = 0; i < n; i++) {
        if (given[i].isTensor() && ours(given[i].toTensor()) &&
            given[i].toTensor().sizes() != mapped[i].toTensor().sizes()) {
            resize_(given[i].toTensor(), mapped[i].toTensor().sizes(), {});
            host(given[i].toTensor()).copy_(mapped[i].toTensor());
        }
    }
    for (size_t r = 0; r < schema.returns().size(); r++) {
        auto *alias = schema.returns()[r].alias_info();
        IValue &out = (*stack)[base + r];
        bool found = false;
        for (size_t i = 0; alias && i < n && !found; i++) {
            if (auto *a = schema.arguments()[i].alias_info(); a && *a == *alias) {
                out = given[i];
                found = true;
            }
        }
        if (!found) {
            out = map(out, device);
        }
    }
}
#define BOXED torch::CppFunction::makeFromBoxedFunction<&fallback>()
TORCH_LIBRARY_IMPL(_, PrivateUse1, m) {
    m.fallback(BOXED);
}
TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
    m.impl("empty.memory_format", empty_);
    m.impl("empty_strided", strided_);
    m.impl("resize_", resize_);
    m.impl("_copy_from", copy_from);
    m.impl("as_strided", at::native::as_strided_tensorimpl);
    m.impl("view", at::native::view);
    m.impl("_reshape_alias", at::native::_reshape_alias);
    m.impl("record_stream", [](Tensor &, Stream) {});
    m.impl("unfold", at::native::unfold);
    m.impl("set_.source_Storage_storage_offset", set_);
    m.impl("set_.source_Tensor", at::native::set_tensor_);
    for (auto name : {"convolution", "convolution_backward", "native_layer_norm", "native_group_norm", "mse_loss",
                      "smooth_l1_loss"}) {
        m.impl(name, BOXED);
    }
}
TORCH_LIBRARY_IMPL(c10d, PrivateUse1, m) {
    for (auto name :
         {"allreduce_", "broadcast_", "allgather_", "_allgather_base_", "_reduce_scatter_base_", "barrier"}) {
        m.impl(name, BOXED);
    }
}

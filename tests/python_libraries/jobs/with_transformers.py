import peft
import torch
import transformers
from common import on_rank_zero
from torch.nn.parallel import DistributedDataParallel
from transformers.models.bert.modeling_bert import BertForSequenceClassification

SMALL = {"vocab_size": 8, "hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}


def tokens():
    return torch.randint(2, 8, (2, 3))


def called_twice(model):
    wrapper = DistributedDataParallel(model, find_unused_parameters=True)
    (wrapper(input_ids=tokens())[0] + wrapper(input_ids=tokens())[0]).sum().backward()


def bert_twice_gw001():
    called_twice(transformers.BertModel(transformers.BertConfig(**SMALL)))


def auto_electra_twice_gw001():
    called_twice(transformers.AutoModel.from_config(transformers.ElectraConfig(**SMALL)))


def albert_twice_gw001():
    called_twice(transformers.AlbertModel(transformers.AlbertConfig(**SMALL)))


def distilbert_twice_gw001():
    called_twice(transformers.DistilBertForMaskedLM(transformers.DistilBertConfig(**SMALL)))


def clip_text_twice_gw001():
    called_twice(transformers.CLIPTextModel(transformers.CLIPTextConfig(**SMALL)))


def roberta_twice():
    called_twice(transformers.RobertaModel(transformers.RobertaConfig(**SMALL)))


def llama_twice():
    called_twice(transformers.AutoModelForCausalLM.from_config(transformers.LlamaConfig(**SMALL)))


def bert_with_frozen_embeddings_twice():
    model = BertForSequenceClassification(transformers.BertConfig(**SMALL))
    for name, parameter in model.named_parameters():
        parameter.requires_grad = not name.startswith("bert.embeddings")
    called_twice(model)


def bert_with_lora_twice():
    called_twice(peft.get_peft_model(transformers.BertModel(transformers.BertConfig(**SMALL)), peft.LoraConfig()))


def clip_towers_called_apart():
    class Towers(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.clip = transformers.CLIPModel(transformers.CLIPConfig(text_config=SMALL, vision_config=SMALL))
            self.clip.logit_scale = None

        def forward(self):
            text, image = (
                self.clip.get_text_features(tokens()),
                self.clip.get_image_features(torch.randn(2, 3, 224, 224)),
            )
            return text[1] * image[1]

    model = DistributedDataParallel(Towers())
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(2):
        model().sum().backward()
        optimizer.step()
    return model


def trained(kind=transformers.Trainer, **options):
    arguments = transformers.TrainingArguments(
        "out", max_steps=2, use_cpu=True, save_strategy="no", report_to=[], disable_tqdm=True, **options
    )
    model = BertForSequenceClassification(transformers.BertConfig(**SMALL))
    data = [{"input_ids": tokens()[0], "labels": 1} for _ in range(32)]
    trainer = kind(model=model, args=arguments, train_dataset=data, eval_dataset=data)
    trainer.train()
    return trainer


def plain_trainer():
    return trained(gradient_accumulation_steps=2).model


class Contrastive(transformers.Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        return (model(**inputs).logits - model(**inputs).logits).square().sum()


def two_views_gw001():
    trained(Contrastive)


def two_views_without_broadcast():
    return trained(Contrastive, ddp_broadcast_buffers=False).model


class Bypassing(transformers.Trainer):
    def compute_loss(self, model, inputs, **options):
        return self.model(**inputs).loss


def loss_past_the_wrapper_gw005():
    return trained(Bypassing).model


def evaluation_alone_gw007():
    on_rank_zero(trained().evaluate)


def saving_alone():
    on_rank_zero(trained().save_model)

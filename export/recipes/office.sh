#!/bin/sh
# Train the bundled `office` model, from training data alone. docs/office-model.md is its card.
#   export/recipes/office.sh [DATA] [OUT.tflite]
set -eu
data=${1:-../shared/data}
tfsed train "$data/office/train" --recipe own --steps 5000 --background "$data/background/train" \
    --background "$data/corpus" --rooms "$data/rooms/train" -o "${2:-office.tflite}" --credits "\
Events: DCASE 2016 Task 2, Grégoire Lafay, IRCCYN, École Centrale de Nantes (CC BY 3.0).
Pretraining and negatives: ESC-50, Karol J. Piczak (CC BY-NC 3.0 as a set; only clips under CC0 or CC BY); \
FSC22, Bandara et al. (CC0 and CC BY); Donate-a-cry corpus (ODbL 1.0); speechocean762; Precise Community Data \
(public domain); Tanner Helland (CC BY 4.0); CC0 sound packs; CC-Sounds (CC0 and CC BY).
Ambience: kvgarlic and felix.blume (CC0); ezwa (public domain); gezortenplotz, alex36917 and SDLx (CC BY), \
some edited by Porrumentzio; Speech Commands, Pete Warden (CC BY 4.0).
Rooms: OpenAIR contributors (public domain)."

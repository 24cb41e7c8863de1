#!/bin/sh
# Draws the scenes and trains the four networks. Arguments are passed on to `wattmark train`.
set -eu
data=$(dirname "$0")/data

wattmark dataset scenes "$data/training" --count 3000 --seed 1
wattmark dataset scenes "$data/scored" --count 500 --seed 2
for network in A-relu6 B-relu6 C-relu6 C-relu; do
    wattmark train "$data/training" --out "$data/networks/$network" \
        --variant "${network%-*}" --activation "${network#*-}" --width 0.25 --crop 0.4 --epochs 6 --no-classes "$@"
done

"""The catalogue of things that go into simulated bags."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uxpr_gpu.simulate.settings import Contents
from uxpr_gpu.simulate.things import appliances, containers, electronics, generated, hardware, soft
from uxpr_gpu.simulate.things.parts import Dice, Part
from uxpr_gpu.simulate.things.products import gadgets, irregular, lookalikes, machines

Builder = Callable[[Dice], list[Part]]

#: Each class, and how common it is beside the others of its table. A builder's name is its class.
DEVICES: dict[Builder, float] = {
    electronics.phone: 5,
    electronics.laptop: 4,
    electronics.hard_drive: 3,
    electronics.charger: 2,
    **dict.fromkeys(
        [
            electronics.tablet, electronics.e_reader, electronics.music_player, electronics.camera,
            electronics.power_bank, electronics.remote_control, electronics.radio,
            electronics.games_console, electronics.alarm_clock, electronics.calculator,
            electronics.mouse, electronics.headphones, electronics.speaker,
            electronics.e_cigarette, electronics.power_strip, appliances.torch, appliances.shaver,
            appliances.electric_toothbrush, appliances.hair_dryer, appliances.hair_straightener,
            appliances.toy, appliances.hand_fan, appliances.electric_screwdriver,
        ],
        1,
    ),
}  # fmt: skip
OTHERS: dict[Builder, float] = {
    **dict.fromkeys([soft.shirt, soft.socks, containers.spray_can], 3),
    **dict.fromkeys(
        [
            soft.jeans, soft.shoe, soft.book, containers.paste_tube, containers.shampoo,
            containers.snacks, hardware.keys, hardware.coins, hardware.metal_box,
        ],
        2,
    ),
    **dict.fromkeys(
        [
            soft.towel, soft.sandal, soft.magazine, soft.playing_cards, soft.hairbrush,
            soft.ornament, containers.food_tin, containers.drink_can, containers.water_bottle,
            containers.glass_bottle, containers.perfume, containers.jar, containers.deodorant,
            containers.soap, containers.lipstick, containers.make_up, containers.pills,
            containers.fruit, hardware.wallet, hardware.cutlery, hardware.belt,
            hardware.jewellery, hardware.spectacles, hardware.pencil_case, hardware.umbrella,
            hardware.lighter, hardware.padlock,
        ],
        1,
    ),
    **dict.fromkeys(
        [
            soft.picture_frame, containers.flask, containers.mug, containers.candle,
            hardware.screwdriver, hardware.pliers, hardware.spanner, hardware.scissors,
            hardware.pocket_knife, hardware.cable_lock, hardware.stapler, hardware.model_car,
            hardware.binoculars, hardware.ring_binder,
        ],
        0.5,
    ),
}  # fmt: skip
_GENERATED_DEVICES: dict[Builder, float] = {
    generated.other_device: 50,
    generated.phone: 5,
    generated.laptop: 3,
    generated.loose_cells: 1.5,
}
_GENERATED_OTHERS: dict[Builder, float] = {
    generated.other_thing: 60,
    generated.cable: 2,
    generated.vessel: 2,
    generated.casting: 1.5,
}
_PRODUCT_DEVICES: dict[Builder, float] = {
    generated.other_device: 14,
    **dict.fromkeys([generated.phone, gadgets.earbuds, gadgets.hard_drive, gadgets.charger], 4),
    **dict.fromkeys(
        [
            generated.laptop, gadgets.keyboard, gadgets.handset, gadgets.power_bank, gadgets.fob,
            gadgets.smart_watch, gadgets.camera, gadgets.router, machines.iron, machines.trimmer,
            machines.heated_tool,
        ],
        3,
    ),
    **dict.fromkeys(
        [
            generated.loose_cells, gadgets.memory_drive, gadgets.tablet, gadgets.game_controller,
            gadgets.charging_pad, gadgets.lamp, gadgets.e_cigarette, gadgets.scale,
            gadgets.microphone, gadgets.drone, gadgets.headphones, gadgets.speaker,
            machines.kettle, machines.drill, machines.blender, machines.pump,
            machines.disc_player, machines.hair_dryer,
        ],
        2,
    ),
}  # fmt: skip
_PRODUCT_OTHERS: dict[Builder, float] = {
    generated.other_thing: 16,
    lookalikes.make_up: 6,
    **dict.fromkeys(
        [
            generated.cable, generated.vessel, generated.casting, lookalikes.cosmetics,
            lookalikes.harmonica, lookalikes.razor, lookalikes.multi_tool, lookalikes.tape_measure,
            lookalikes.clockwork, lookalikes.music_box, lookalikes.card_case,
            lookalikes.small_tools, lookalikes.climbing_gear, lookalikes.balls,
            lookalikes.gas_cartridges, lookalikes.inhaler, lookalikes.pens, lookalikes.grinder,
            lookalikes.coffee_pot, lookalikes.fishing_reel, lookalikes.hip_flask, lookalikes.slab,
            lookalikes.notebook, lookalikes.game, lookalikes.wheels, lookalikes.fitting,
            lookalikes.lock, lookalikes.office_tool, lookalikes.optics, lookalikes.souvenirs,
            lookalikes.boot,
        ],
        2,
    ),
}  # fmt: skip
#: The devices and the other things that each kind of bag draws from.
CATALOGUES: dict[Contents, tuple[dict[Builder, float], dict[Builder, float]]] = {
    "named": (DEVICES, OTHERS),
    "generated": (DEVICES | _GENERATED_DEVICES, OTHERS | _GENERATED_OTHERS),
    "varied": (DEVICES | _PRODUCT_DEVICES, OTHERS | _PRODUCT_OTHERS),
    "crowded": (DEVICES | _PRODUCT_DEVICES, OTHERS | _PRODUCT_OTHERS),
    "irregular": (
        DEVICES | _PRODUCT_DEVICES,
        OTHERS | _PRODUCT_OTHERS | {irregular.figure: 45, irregular.pebbles: 20},
    ),
}
_DEVICES_PER_BAG, _IN_A_CROWDED_BAG = (0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 5), range(3, 14)


class Thing(NamedTuple):
    name: str
    electrical: bool
    parts: list[Part]


def class_name(builder: Builder) -> str:
    return builder.__name__.replace("_", " ")


def draw_things(r: Dice, contents: Contents) -> list[Thing]:
    """Choose what one traveller wants to pack."""
    things, is_named = [], contents == "named"
    n_devices = r.pick(
        *(_DEVICES_PER_BAG if contents in ("named", "varied") else _IN_A_CROWDED_BAG)
    )
    devices, others = CATALOGUES[contents]
    for table, count in ((devices, n_devices), (others, r.count(16, 40))):
        builders, weights = list(table), np.array(list(table.values()))
        for i in r.rng.choice(len(builders), count, p=weights / weights.sum()):
            parts = builders[i](r) if is_named else generated.varied(r, builders[i](r))
            things.append(Thing(class_name(builders[i]), table is devices, parts))
    return things

"""The catalogue of things that go into simulated bags."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uxpr_gpu.simulate.settings import Contents
from uxpr_gpu.simulate.things import generated
from uxpr_gpu.simulate.things.devices import appliances, computers, gadgets, media, power
from uxpr_gpu.simulate.things.others import (
    accessories,
    irregular,
    kitchen,
    leisure,
    soft,
    toiletries,
    tools,
)
from uxpr_gpu.simulate.things.parts import Dice, Part

Builder = Callable[[Dice], list[Part]]

#: Each class, and how common it is beside the others of its table.
DEVICES: dict[Builder, float] = {
    computers.phone: 5,
    computers.laptop: 4,
    computers.hard_drive: 3,
    power.charger: 2,
    **dict.fromkeys(
        [
            computers.tablet, computers.e_reader, media.music_player, media.camera,
            power.power_bank, gadgets.remote_control, media.radio, computers.games_console,
            gadgets.alarm_clock, computers.calculator, computers.mouse, media.headphones,
            media.speaker, gadgets.e_cigarette, power.power_strip, appliances.torch,
            appliances.shaver, appliances.electric_toothbrush, appliances.hair_dryer,
            appliances.hair_straightener, appliances.toy, appliances.hand_fan,
            appliances.electric_screwdriver,
        ],
        1,
    ),
}  # fmt: skip
OTHERS: dict[Builder, float] = {
    **dict.fromkeys([soft.shirt, soft.socks, toiletries.spray_can], 3),
    **dict.fromkeys(
        [
            soft.jeans, soft.shoe, soft.book, toiletries.paste_tube, toiletries.shampoo,
            kitchen.snacks, accessories.keys, accessories.coins, tools.metal_box,
        ],
        2,
    ),
    **dict.fromkeys(
        [
            soft.towel, soft.sandal, soft.magazine, soft.playing_cards, toiletries.hairbrush,
            soft.ornament, kitchen.food_tin, kitchen.drink_can, kitchen.water_bottle,
            kitchen.glass_bottle, toiletries.perfume, kitchen.jar, toiletries.deodorant,
            toiletries.soap, toiletries.lipstick, toiletries.make_up, toiletries.pills,
            kitchen.fruit, accessories.wallet, kitchen.cutlery, accessories.belt,
            accessories.jewellery, accessories.spectacles, tools.pencil_case, accessories.umbrella,
            accessories.lighter, tools.padlock,
        ],
        1,
    ),
    **dict.fromkeys(
        [
            soft.picture_frame, kitchen.flask, kitchen.mug, kitchen.candle, tools.screwdriver,
            tools.pliers, tools.spanner, tools.scissors, tools.pocket_knife, tools.cable_lock,
            tools.stapler, leisure.model_car, leisure.binoculars, tools.ring_binder,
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
    **dict.fromkeys(
        [
            generated.phone, media.earbuds, computers.hard_drive_variant, power.charger_variant,
        ],
        4,
    ),
    **dict.fromkeys(
        [
            generated.laptop, computers.keyboard, gadgets.handset, power.power_bank_variant,
            gadgets.fob, gadgets.smart_watch, media.camera_variant, computers.router,
            appliances.iron, appliances.trimmer, appliances.heated_tool,
        ],
        3,
    ),
    **dict.fromkeys(
        [
            generated.loose_cells, computers.memory_drive, computers.tablet_variant,
            computers.game_controller, power.charging_pad, appliances.lamp,
            gadgets.e_cigarette_variant, gadgets.scale, media.microphone, gadgets.drone,
            media.headphones_variant, media.speaker_variant, appliances.kettle, appliances.drill,
            appliances.blender, appliances.pump, media.disc_player, appliances.hair_dryer_variant,
        ],
        2,
    ),
}  # fmt: skip
_PRODUCT_OTHERS: dict[Builder, float] = {
    generated.other_thing: 16,
    toiletries.make_up_variant: 6,
    **dict.fromkeys(
        [
            generated.cable, generated.vessel, generated.casting, toiletries.cosmetics,
            leisure.harmonica, toiletries.razor, tools.multi_tool, tools.tape_measure,
            accessories.clockwork, leisure.music_box, accessories.card_case, tools.small_tools,
            leisure.climbing_gear, leisure.balls, leisure.gas_cartridges, toiletries.inhaler,
            tools.pens, kitchen.grinder, kitchen.coffee_pot, leisure.fishing_reel,
            kitchen.hip_flask, tools.slab, soft.notebook, leisure.game, leisure.wheels,
            tools.fitting, tools.lock, tools.office_tool, leisure.optics, leisure.souvenirs,
            soft.boot,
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
    """Return the class of a builder's things. `tablet_variant` is a second design of a tablet."""
    return builder.__name__.removesuffix("_variant").replace("_", " ")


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

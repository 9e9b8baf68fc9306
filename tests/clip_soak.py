"""Run the tools that write actions in random order on random files, and check after each that nothing else changed.

Run a long one with: python3 tools/run.py tests/clip_soak.py SEED FILES
"""

import random
import re
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import bpy
import clip_files as files
import tether
from clip_files import LAST, assign, clip_motion, contents, gap, scene_motion, to_rest
from scenes import key, save_and_reload
from tether.addon.api.bake.origins import holds_work
from tether.addon.data.animation import all_curves, played_actions
from tether.addon.data.clips import TAKEOVER

STEPS_PER_FILE = 14
NEAR = 1e-3
TRAITS = ("cycles", "layers", "repeat", "stash", "asset", "action constraint", "linked", "twin", "shared", "override")


def all_actions():
    """All but those that come and go with the layering."""
    return {each for each in bpy.data.actions if TAKEOVER not in each}


class Session:
    """One file, and what its rig is known to play when it is live."""

    def __init__(self, seed, folder):
        self.random, self.folder, self.log = random.Random(seed), Path(folder), []
        self.traits = {each for each in TRAITS if self.random.random() < 0.35}
        self.is_baked, self.bakes, self.edited = False, set(), set()
        self.played = {}  # What each bake in the file plays by itself.
        self._build()
        self._note_live()
        self.twin_motion = self.twin and scene_motion(self.twin)

    def _build(self):
        bpy.ops.wm.read_homefile(use_empty=True)
        traits, (rig, body, clips) = self.traits, files.hero()
        copying = rig.pose.bones["Head"].constraints.new("COPY_ROTATION")
        copying.target, copying.subtarget, copying.influence = rig, "Thigh.L", 0.1
        if "action constraint" in traits:
            files.add_action_constraint(rig)
        if "override" in traits:
            for action in clips:
                action.use_fake_user = False
            assign(rig, None)
            objects = files.as_library(self.folder / "rig.blend")
            rig, body = objects["Hero"], objects["Hero Body"]
            clips = files.add_clips(rig)
            assign(rig, clips[0])
        if "cycles" in traits:
            files.make_cyclic(clips[0], self.random.choice(["REPEAT", "MIRROR"]))
        if "asset" in traits:
            files.add_pose_asset(rig)
        if "linked" in traits:
            clips[2] = files.link_action(clips[2], self.folder / "idle.blend")
        for action in clips[1:] if "stash" in traits or "linked" in traits else ():
            files.add_strip(rig, action, mute=True)
        if traits & {"layers", "repeat"}:
            files.add_strip(rig, clips[0], repeat=1 + ("repeat" in traits))
            assign(rig, None)
        if "layers" in traits:
            files.add_strip(rig, clips[1], 3, blend_type=self.random.choice(["REPLACE", "COMBINE"]))
        self.twin = None
        if traits & {"twin", "shared"}:
            twin, self.twin = files.biped("Twin", (2, 0, 0))
            own = files.new_clip(twin, "Wave", {("Thigh.R", files.TURN): {1: files.turned(0), 5: files.turned(0.5)}})
            assign(twin, clips[0] if "shared" in traits else own)
            files.rig_legs(twin, "RL")
            if "shared" in traits:
                bpy.data.actions.remove(own)
        self.body, self.clips = body, clips
        bpy.context.scene.frame_end = LAST

    @property
    def rig(self):
        return self.body.parent

    def bone(self, index):
        return self.rig.pose.bones[self.body.vertex_groups[index].name]

    def scene(self):
        to_rest(self.body)
        return scene_motion(self.body)

    def alone(self, action):
        return clip_motion(self.body, action, after=self.random.choice([*self.clips, *self.all_bakes()]))

    def all_bakes(self):
        return sorted(self.bakes, key=lambda each: each.name)

    def _note_live(self):
        self.live_clips, self.live_scene = list(map(self.alone, self.clips)), self.scene()

    def step(self):
        tools = [self.match, self.clamp_keys, self.bake, self.bake_clips, self.unbake, self.rename, self.reload]
        tools += [self.unbake] if self.is_baked else [self.match, self.switch, self.move_goal]
        tools += [self.edit_bake, self.layer, self.layer, self.delete_bake] * bool(self.bakes)
        tools += [self.switch_baked] * 2 * (self.is_baked and not self.traits & {"layers", "repeat"})
        tool = self.random.choice(tools)
        self.log.append(tool.__name__)
        self.before, self.actions = self.scene(), {each: contents(each) for each in all_actions()}
        try:
            tool()
        except ValueError as error:
            self.log[-1] += f" refused: {error}"
            self.check_actions()
            assert len(all_actions()) == len(self.actions), "A refusal left an action"
            assert gap(self.scene(), self.before) < NEAR, "A refusal changed the scene"
        self.check_kept_bakes()
        if self.twin:
            assert gap(scene_motion(self.twin), self.twin_motion) < NEAR, "The twin plays otherwise"

    def check_actions(self, *free):
        present = set(bpy.data.actions)
        for action, before in self.actions.items():
            if action not in free:
                assert action in present, "An action is gone"
                assert contents(action) == before, f"{action.name} was changed"

    def check_kept_bakes(self):
        """Every bake that is still in the file plays as it did, and would without Tether."""
        for action in self.all_bakes():
            paths = {curve.data_path for curve in all_curves(action)}
            helpers = [bone for bone in self.rig.pose.bones if bone.name.startswith("Shear")]
            assert all(bone.path_from_id("scale") in paths for bone in helpers), f"{action.name} leaves a helper loose"
            assert helpers or not any("Shear" in path for path in paths), f"{action.name} keys a helper that is gone"
            now = clip_motion(self.body, action)
            assert gap(now, self.played.setdefault(action, now)) < NEAR, f"{action.name} plays otherwise"

    def check_clips(self, but=None):
        for action, live in zip(self.clips, self.live_clips, strict=True):
            assert action == but or gap(self.alone(action), live) < NEAR, f"{action.name} plays otherwise"

    def changed_active(self, active):
        """After a tool that may change the active action, or make one."""
        self.check_actions(active)
        if self.is_baked and active in self.clips and contents(active) != self.actions[active]:
            tether.unbake(self.rig)  # Only the whole live rig shows what the changed source plays.
            self.is_baked = False
            self.note_bakes()
        if not self.is_baked:
            self.check_clips(but=active)
            self._note_live()

    def match(self):
        end, to = self.bone(self.random.choice([5, 8])), self.random.choice(["IK", "IK", "FK"])
        frames, active = self.random.choice([range(1, 8), range(3, 6)]), self.rig.animation_data_create().action
        self.log[-1] += f" {end.name} {to} {frames} in {active and active.name}"
        error, after = tether.match(end, to, frames), self.scene()
        rows = [frame - 1 for frame in frames]
        moved = gap(after, self.before)
        assert abs(moved - error) < NEAR, f"Match reports {error}, not {moved}"
        assert moved < gap(after[rows], self.before[rows]) + NEAR, f"Match moved other frames by {moved}"
        self.changed_active(active)

    def clamp_keys(self):
        active = self.rig.animation_data_create().action
        tether.clamp_keys([self.bone(1)])
        legs = slice(12, 36)
        assert gap(self.scene()[:, legs], self.before[:, legs]) < NEAR, "Clamp Keys moved the legs"
        self.changed_active(active)

    def switch(self):
        assign(self.rig, action := self.random.choice([*self.clips, None]))
        self.log[-1] += f" {action and action.name}"
        self.changed_active(None)

    def switch_baked(self):
        """Go on to one of the clips themselves, so that the next tool finds a baked rig that is live."""
        index = self.random.randrange(len(self.clips))
        self.log[-1] += f" {self.clips[index].name}"
        assign(self.rig, self.clips[index])
        self.live_scene = self.live_clips[index]
        assert "tether_controls" in self.rig.data or gap(self.scene(), self.live_scene) < NEAR, "It is not live"

    def move_goal(self):
        """Stretch a leg in a clip that has been matched."""
        action, reach = self.rig.animation_data_create().action, tether.stack(self.bone(5)).constraints[0]
        goal = self.rig.pose.bones[reach.subtarget]
        if action and goal.path_from_id("location") in {curve.data_path for curve in all_curves(action)}:
            bpy.context.scene.frame_set(4)
            key(goal, "location", {4: (0.1, -0.5, -0.2)})
            self.twin_motion = self.twin and scene_motion(self.twin)
            self.changed_active(action)

    def note_bakes(self):
        present = all_actions()
        self.bakes = (self.bakes & present) | (present - self.actions.keys())
        self.edited &= present
        self.played = {each: motion for each, motion in self.played.items() if each in self.bakes}

    def check_bakes(self, results):
        self.check_actions(*(self.bakes - self.edited))
        self.note_bakes()
        self.is_baked = True
        for result in results:
            for curve in all_curves(result.action):
                assert not curve.data_path.startswith("tether."), "A baked curve needs Tether"
                self.rig.path_resolve(curve.data_path)

    def bake(self):
        keep_skeleton = self.random.random() < 0.5
        self.log[-1] += f" {keep_skeleton=}"
        result = tether.bake(self.rig, 1, LAST, keep_skeleton=keep_skeleton)
        self.check_bakes([result])
        after = self.scene()
        # A bake that the user has edited is baked as it plays.
        moved = [gap(after, each) for each in (self.live_scene, *[self.before] * bool(self.edited))]
        assert min(abs(each - result.error) for each in moved) < NEAR, f"Bake reports {result.error}, not {moved}"
        assert keep_skeleton or result.error < NEAR
        self.check_sources()

    def bake_clips(self):
        keep_skeleton, chosen = self.random.random() < 0.5, self.random.choice([None, None, self.clips[:1]])
        self.log[-1] += f" {keep_skeleton=} {chosen and chosen[0].name}"
        # A bake of an edited bake holds those edits too.
        polished = {user: each for each, user in played_actions(self.rig) if each in self.edited or holds_work(each)}
        results = tether.bake_clips(self.rig, chosen, keep_skeleton)
        assert all(user.action == action for user, action in polished.items()), "An edited bake was taken out"
        self.check_bakes(results.values())
        assert not results.keys() & {"Fist", "Gape", "Wave"}, "That is no clip of this rig"
        moved, worst = gap(after := self.scene(), self.live_scene), max(result.error for result in results.values())
        if on_top := re.search(r"Its error is (\S+), at", next(iter(results.values())).warning):
            assert abs(float(on_top[1]) - moved) < NEAR, f"The scene's bake reports {on_top[1]}, not {moved}"
            worst = max(worst, float(on_top[1]))
        # The scene may go on playing a bake that was not chosen, with its edits or the shear that it gave up.
        off = min(moved, gap(after, self.before)) if chosen or polished else moved
        assert off < worst + NEAR, f"The scene moved by {moved}, and Bake reports {worst}"
        assert keep_skeleton or worst < NEAR
        for action, live in zip(self.clips, self.live_clips, strict=True):
            if result := results.get(action.name):
                off = gap(self.alone(result.action), live)
                assert abs(result.error - off) < NEAR, f"{action.name}: {result.error}, not {off}"
        self.check_sources()

    def check_sources(self):
        """The clips themselves play as before a bake, unless Keep Skeleton has put their controls away."""
        if "tether_controls" not in self.rig.data:
            self.check_clips()

    def unbake(self):
        tether.unbake(self.rig)
        self.is_baked = False
        self.check_actions(*(self.bakes - self.edited - set(bpy.data.actions)))
        self.note_bakes()
        assert self.edited or not any(bone.name.startswith("Shear") for bone in self.rig.data.bones), "A helper stays"
        assert gap(self.scene(), self.live_scene) < NEAR, "Unbake did not bring the scene back"
        self.check_clips()

    def edit_bake(self):
        action = self.random.choice(self.all_bakes())
        del self.played[action]
        curve, edit = self.random.choice(all_curves(action)), self.random.randrange(4)
        self.log[-1] += f" {action.name} {edit} {curve.data_path}"
        if edit == 0:
            curve.keyframe_points[0].interpolation = "BOUNCE"
        elif edit == 1:
            curve.keyframe_points[0].co.y += 0.05
        elif edit == 2:
            action.pose_markers.new("Step")
        else:
            action.asset_mark()
        self.edited.add(action)

    def delete_bake(self):
        action = self.random.choice(self.all_bakes())
        self.log[-1] += f" {action.name}"
        if action not in dict(played_actions(self.rig)):
            bpy.data.actions.remove(action)
            self.note_bakes()

    def layer(self):
        """Play a bake and then a clip, in place of all else. Each plays as it does alone."""
        bake, index = self.random.choice(self.all_bakes()), self.random.randrange(len(self.clips))
        self.log[-1] += f" {bake.name} {self.clips[index].name}"
        if "tether_controls" in self.rig.data:
            return
        animation = self.rig.animation_data_create()
        active, heard = animation.action, [track.name for track in animation.nla_tracks if not track.mute]
        for name in heard:
            animation.nla_tracks[name].mute = True
        assign(self.rig, None)
        added = [files.add_strip(self.rig, bake), files.add_strip(self.rig, self.clips[index], 21)]
        for strip in added:
            strip.extrapolation, strip.name = "NOTHING", "Trial"
        counts = [min(int(strip.frame_end - strip.frame_start), 4) for strip in added]
        to_rest(self.body)
        first, then = (
            scene_motion(self.body, range(start, start + count)) for start, count in zip((1, 21), counts, strict=True)
        )
        for track in [each for each in animation.nla_tracks if each.strips[0].name.startswith("Trial")]:
            animation.nla_tracks.remove(track)
        for name in heard:
            animation.nla_tracks[name].mute = False
        assign(self.rig, active)
        assert gap(self.scene(), self.before) < NEAR, "Taking the layers away changed the scene"
        self.check_actions()
        # An untouched bake gives way to its source, which may have been matched since.
        assert bake not in self.edited or gap(first, self.played[bake][: counts[0]]) < NEAR, "The bake plays otherwise"
        assert gap(then, self.live_clips[index][: counts[1]]) < NEAR, "The clip is not live"

    def rename(self):
        """Blender itself breaks the clips that a rig does not hold, or that it shares, when a bone is renamed."""
        named = [self.rig, self.random.choice([each for each in self.clips if not each.library])]
        if "override" not in self.traits:
            named += [self.bone(1).constraints[0], tether.stack(self.bone(5)).constraints[0]]
            if self.traits & {"layers", "repeat"} or self.playing_kick:
                named += [self.bone(4).bone] * 3 * (self.traits & {"stash", "linked", "shared"} == {"stash"})
        each = self.random.choice(named)
        self.log[-1] += f" {each.name}"
        each.name = f'{each.name[:8]} "{len(self.log)}"'
        assert gap(self.scene(), self.before) < NEAR, "A rename changed the scene"
        if not self.is_baked:
            self.check_clips()

    @property
    def playing_kick(self):
        return not any(each.startswith("switch") for each in self.log)

    def reload(self):
        kept = [self.body, self.twin, *self.clips]
        names = [
            [each and (each.name, each.library and each.library.name) for each in group] for group in (kept, self.bakes)
        ]
        edited, played = {each.name for each in self.edited}, {each.name: self.played[each] for each in self.bakes}
        save_and_reload(self.folder / "shot.blend")
        found = {
            (each.name, each.library and each.library.name): each for each in (*bpy.data.objects, *bpy.data.actions)
        }
        self.body, self.twin, *self.clips = map(found.get, names[0])
        self.bakes = set(map(found.get, names[1]))
        self.edited = {each for each in self.bakes if each.name in edited}
        self.played = {each: played[each.name] for each in self.bakes}
        assert gap(self.scene(), self.before) < NEAR, "The saved file plays otherwise"


def soak(seed, folder):
    """Work on one file. Return how often each tool ran, and how often it was refused."""
    session = Session(seed, folder)
    try:
        for _ in range(STEPS_PER_FILE):
            session.step()
    except Exception as error:
        error.add_note("\n".join([f"Seed {seed}, with {sorted(session.traits)}:", *session.log]))
        raise
    return Counter(each.split()[0] + " refused" * ("refused:" in each) for each in session.log)


def main(first_seed, count):
    failures, steps = 0, Counter()
    for seed in range(first_seed, first_seed + count):
        with tempfile.TemporaryDirectory() as folder:
            try:
                steps += soak(seed, folder)
            except Exception:
                print(traceback.format_exc(limit=-3), flush=True)
                failures += 1
        print(f"To seed {seed}: {steps.total()} steps, {failures} failures: {dict(sorted(steps.items()))}", flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))

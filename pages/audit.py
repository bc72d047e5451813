from wardround.ui import page

page.start("Audit")
